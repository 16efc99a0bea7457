// Forms and links work without any script.
function revealScripted(root) {
  for (const element of root.querySelectorAll("[data-needs-script]")) element.hidden = false;
}
revealScripted(document);

addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const label = (button.dataset.label ??= button.textContent);
  button.ariaLive = "polite";
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
  } catch {
    // There is no clipboard over plain HTTP, away from loopback.
    getSelection().selectAllChildren(button.closest("article").querySelector(".selector.new, .patch"));
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it now";
  }
  setTimeout(() => (button.textContent = label), 2000);
});

// A note goes with whichever action is taken, and outlasts a visit to another screen.
const note = document.querySelector("[data-draft]");
if (note) {
  note.value ||= sessionStorage.getItem(note.dataset.draft) ?? "";
  note.addEventListener("input", () => sessionStorage.setItem(note.dataset.draft, note.value));
  addEventListener("formdata", (event) => {
    if (!("takesNote" in event.target.dataset)) return;
    event.formData.set("note", note.value);
    sessionStorage.removeItem(note.dataset.draft);
  }, true);
}

// A patch can take a while, and a second click would make another.
addEventListener("submit", (event) => {
  if (event.target.method !== "post" || "download" in event.target.dataset) return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

const checking = document.querySelector("[data-until]");
if (checking) {
  const timer = setInterval(async () => {
    const answer = await fetch(checking.dataset.until);
    if (answer.ok && (await answer.json()).checking) return;
    clearInterval(timer);
    location.reload();
  }, 700);
}

// A section that is slow to make in a large home comes after the rest of the screen.
for (const section of document.querySelectorAll("[data-fill]")) {
  fetch(section.dataset.fill).catch(() => null).then(async (answer) => {
    if (answer?.ok) section.innerHTML = await answer.text();
    else section.querySelector("[data-needs-script]").textContent = "Their statuses could not be counted.";
  });
}
