// Everything works without this file, except copying.
for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(button.dataset.copy);
      button.textContent = "Copied";
    } catch {
      // There is no clipboard over plain HTTP, away from loopback.
      getSelection().selectAllChildren(button.closest(".repair").querySelector(".selector.new"));
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it now";
    }
    setTimeout(() => (button.textContent = label), 2000);
  });
}

// A check can take a while, and a second click would make another.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
