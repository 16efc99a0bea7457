// Works on a captured page from outside its frame, in which no script runs. Each of its elements has a number.
function whenLoaded(frame, work) {
  const run = () => frame.contentDocument?.URL.includes("/view") && work(frame.contentDocument);
  frame.addEventListener("load", run);
  if (frame.contentDocument?.readyState === "complete") run();
}

function outline(frame, marks) {
  const page = frame.contentDocument;
  for (const element of page.querySelectorAll("[data-dd-mark]")) delete element.dataset.ddMark;
  const elements = new Map([...page.querySelectorAll("[data-dd]")].map((element) => [+element.dataset.dd, element]));
  for (const [kind, numbers] of marks) for (const number of numbers) elements.get(number)?.setAttribute("data-dd-mark", kind);
  const boxes = [...page.querySelectorAll("[data-dd-mark]")].map((element) => element.getBoundingClientRect());
  const shown = boxes.filter((box) => box.height);
  const isInSight = shown.some((box) => box.bottom > 0 && box.top < frame.clientHeight);
  if (shown.length && !isInSight) frame.contentWindow.scrollBy(0, shown[0].top - frame.clientHeight / 4);
}

document.querySelector("[data-plain]")?.addEventListener("change", (event) => {
  for (const frame of document.querySelectorAll(".view")) {
    frame.contentWindow.location.replace(frame.src + (event.target.checked ? "?plain" : ""));
  }
});

for (const frame of document.querySelectorAll("[data-outlines]")) {
  const { edits, fields } = JSON.parse(frame.dataset.outlines);
  const choice = document.querySelector("[data-outline]");
  const draw = () => {
    const wanted = Object.entries(fields).filter(([name]) => ["", name].includes(choice.value));
    const changes = ["", "edits"].includes(choice.value) ? Object.entries(edits) : [];
    outline(frame, [...changes, ...wanted.map(([, numbers]) => ["field", numbers])]);
  };
  whenLoaded(frame, draw);
  choice.addEventListener("change", draw);
}

const form = document.querySelector("#pointing");
if (form) {
  const [frame, choices] = [".view", "#choices"].map((name) => document.querySelector(name));
  let pointed, chosen, pointer = {}, latest = 0;

  const show = (card = choices.querySelector(".choice")) => {
    for (const other of choices.querySelectorAll(".choice")) other.classList.toggle("current", other === card);
    outline(frame, card ? [["field", JSON.parse(card.dataset.numbers)]] : []);
  };
  const ask = async (given, { focus = false } = {}) => {
    const query = new URLSearchParams(new FormData(form));
    for (const name of ["text", "selector"]) query.delete(name);
    for (const [name, value] of Object.entries((pointer = given))) query.set(name, value);
    const turn = ++latest;
    choices.ariaBusy = "true";
    const answer = await fetch(`${form.dataset.choices}?${query}`).catch(() => null);
    const markup = answer?.ok && (await answer.text());
    if (turn !== latest) return;
    if (!markup) return location.assign(`${form.action}?${query}`); // The whole screen says what is wrong.
    history.replaceState(null, "", `${form.action}?${query}`);
    choices.innerHTML = markup;
    choices.ariaBusy = null;
    revealScripted(choices);
    show();
    if (focus) (choices.querySelector(".choice :is(a, button)") ?? choices).focus();
    else choices.querySelector(".choice, .notice")?.scrollIntoView({ block: "nearest" });
  };
  const point = (element) => {
    pointed?.removeAttribute("data-dd-pointed");
    (pointed = element)?.setAttribute("data-dd-pointed", "");
  };
  const choose = (element, options) => {
    if (!element) return;
    point((chosen = element));
    ask({ element: element.dataset.dd }, options);
  };
  const hasOwnText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());

  whenLoaded(frame, (page) => {
    show();
    if (!("pointable" in frame.dataset)) return;
    if (pointer.element) chosen = page.querySelector(`[data-dd="${+pointer.element}"]`);
    page.addEventListener("pointerover", (event) => point(event.target.closest("[data-dd]")));
    page.addEventListener("click", (event) => {
      event.preventDefault();
      choose(event.target.closest("[data-dd]"));
    });
    // The frame is one stop for the Tab key, however many controls the page has.
    for (const control of page.querySelectorAll("button, input, select, textarea, summary")) control.tabIndex = -1;
    page.body.tabIndex = 0;
    for (const name of ["focus", "blur"]) page.body.addEventListener(name, () => frame.classList.toggle("focused", name === "focus"));
    page.addEventListener("keydown", (event) => {
      if (event.key === "Enter") choose(pointed, { focus: true });
      const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const values = [...page.body.querySelectorAll("[data-dd]")].filter(
        (element) => element.getClientRects().length && (hasOwnText(element) || element.localName === "img"),
      );
      const number = pointed ? +pointed.dataset.dd : -1;
      point((step > 0 ? values.find((one) => +one.dataset.dd > number) : values.findLast((one) => +one.dataset.dd < number)) ?? pointed);
      pointed?.setAttribute("tabindex", "-1");
      pointed?.focus(); // So that a screen reader speaks it.
    });
  });

  pointer = Object.fromEntries([...new URLSearchParams(location.search)].filter(([name, value]) => value && ["element", "text", "selector"].includes(name)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const input = document.activeElement.closest(".joined")?.querySelector("input") ?? event.submitter.parentElement.querySelector("input");
    ask({ [input.name]: input.value });
  });
  form.addEventListener("change", (event) => event.target.matches("select, [type=radio]") && ask(pointer));
  for (const name of ["pointerover", "focusin"]) {
    choices.addEventListener(name, (event) => event.target.closest(".choice:not(.current)") && show(event.target.closest(".choice")));
  }
  choices.addEventListener("click", (event) => {
    if (event.target.matches("[data-wider]")) choose(chosen?.parentElement?.closest("[data-dd]"), { focus: true });
  });
}
