"""What people read: data frames, figures, the PDF and the wording of alerts. It changes nothing."""
