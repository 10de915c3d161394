// The page is a whole transcript. This shows one step of it at a time, by copying its parts
// onto the stage. The address says which: #start, #step-7, #end or #transcript.

const $ = (id) => document.getElementById(id);
const steps = [...$("steps").children];
const stops = [$("start"), ...steps, $("end")];
const ACTORS = { you: "You", code: "Our code", second: "A second loop", claude: "The model", files: "The files" };
const FORWARD = ["ArrowRight", "PageDown", " ", "Enter"];
const BACKWARD = ["ArrowLeft", "PageUp"];
let at = 0; // Our place in `stops`, which is also the number of the step.
let drawn; // The address that is on screen.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function copy(original, open = false) {
  const made = original.cloneNode(true);
  for (const part of [made, ...made.querySelectorAll("[id]")]) {
    if (part.id) part.dataset.copyOf = part.id;
    part.removeAttribute("id");
  }
  for (const card of [made, ...made.querySelectorAll(".card")]) card.open = open;
  return made;
}

// A long list shows its last few cards. The others are copied only if someone asks for them.
function cards(originals, few, more) {
  const list = (some) => element("ul", "cards", ...some.map((one) => element("li", "", copy(one))));
  if (originals.length <= few + 1) return [list(originals)];
  const others = originals.slice(0, originals.length - few);
  const fold = element("details", "fold", element("summary", "", `${others.length} ${more}`));
  fold.addEventListener("toggle", () => fold.append(list(others)), { once: true });
  return [fold, list(originals.slice(others.length))];
}

function group(kind, heading, parts) {
  return parts.length ? element("div", kind, element("h3", "", heading), ...parts) : "";
}

function drawConversation(step) {
  const history = [];
  for (let message = $(`m${step.dataset.last}`); message; ) {
    history.unshift(message);
    message = $(`m${message.dataset.previous}`);
  }
  const sentBefore = (message) => 0 < message.dataset.sent && message.dataset.sent < at;
  const resent = history.filter(sentBefore);
  const fresh = history.filter((message) => !sentBefore(message));
  const { block = "", setup } = step.dataset;
  const result = block.startsWith("result") && $(block) ? [$(block)] : [];
  const isSecond = "second" in step.dataset;
  const opened = (originals) => originals.map((original) => copy(original, true));
  const few = matchMedia("(max-width: 30rem)").matches ? 0 : 3; // On a phone, what is new must show.
  const sending = fresh.some((message) => Number(message.dataset.sent) === at);
  const shown = (message) => copy(message, step.contains(message) || message.contains($(block)));
  $("talk").replaceChildren(
    group("resent", isSecond ? "What a second loop sends" : "Sent with every request", setup < 0 ? [] : [copy($(`setup-${setup}`))]),
    group("resent", isSecond ? "Its history, sent before" : "History, sent before: it goes again every time",
      resent.length ? cards(resent, few, "earlier messages") : []),
    group("new", `${isSecond ? "Its history" : "History"}, ${sending ? "sent for the first time" : "not sent yet"}`,
      fresh.map(shown)),
    group("new", "The result, not yet in the history", opened(result)),
    history.length ? "" : element("p", "faint", "The history is empty."),
  );
}

function drawFiles(step) {
  const latest = new Map();
  for (const version of steps.slice(0, at).flatMap((one) => [...one.querySelectorAll(".file")])) {
    const path = version.querySelector("b").textContent;
    latest.delete(path); // So that it moves to the end.
    latest.set(path, version);
  }
  const changedHere = (version) => step.contains(version) && version.dataset.state !== "as found";
  const versions = [...latest.values()];
  const others = versions.filter((one) => !changedHere(one) && !one.dataset.state.startsWith("removed"));
  $("files").replaceChildren(
    group("new", "Files changed at this step", versions.filter(changedHere).map((one) => copy(one, true))),
    group("kept", "Files", others.length ? cards(others, 2, "more files") : []),
  );
  $("files").hidden = !$("files").children.length;
}

function drawLoop(step) {
  const loop = copy(document.querySelector("#transcript .loop"));
  loop.children[step.dataset.line - 1]?.setAttribute("aria-current", "step");
  $("line").textContent = loop.querySelector("[aria-current]")?.textContent.trim() ?? "";
  $("left").replaceChildren(element("h3", "", "The loop"), loop);
}

function drawTokens() {
  const rows = [...($("tokens")?.tBodies[0].rows ?? [])];
  const recent = rows.filter((row) => Number(row.cells[0].textContent) <= at).slice(-4);
  if (!recent.length) return;
  const body = element("tbody", "", ...recent.map((row) => copy(row)));
  $("left").append(element("table", "tokens", copy($("tokens").caption), copy($("tokens").tHead), body));
}

function drawActors(step) {
  const [actor] = step.dataset.arrow.split(" ");
  for (const part of $("actors").children) {
    part.classList.toggle("on", part.matches(`.${actor}, [data-arrow="${step.dataset.arrow}"]`));
  }
  $("actors").setAttribute("aria-label", `Acting now: ${ACTORS[actor]}.`);
}

function drawStep(step, target) {
  $("title").textContent = `Step ${at}: ${step.firstElementChild.textContent}`;
  $("sentence").replaceChildren(...copy(step.querySelector("h3")).childNodes);
  $("notes").replaceChildren(...[...step.querySelectorAll(".note")].map((note) => copy(note)));
  drawActors(step);
  drawLoop(step);
  drawTokens();
  drawConversation(step);
  drawFiles(step);
  const subject = target === step ? step.dataset.block : target.id;
  const marked = $("talk").querySelector(`[data-copy-of="${subject}"]`);
  marked?.classList.add("marked");
  $("right").scrollTop = 0;
  const news = marked ?? $("talk").querySelector(".new:last-of-type");
  const isColumn = overflows($("right")); // Otherwise the window scrolls, and the sentence comes first.
  if (overflows($("left"))) $("left").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  if (isColumn) news?.scrollIntoView({ block: "start" });
  else if (target !== step) news?.scrollIntoView({ block: "end" });
}

// The address may also name a call or a result. We then show the step that brought it,
// unless the reader is in the transcript, where the browser scrolls to it.
function draw() {
  if (location.hash === drawn) return;
  drawn = location.hash;
  const target = $(location.hash.slice(1)) ?? stops[0];
  if (document.body.dataset.view === "transcript" && target.matches(".tool")) return;
  const wholeTranscript = target === $("transcript");
  const within = wholeTranscript ? at : stops.findIndex((stop) => stop.contains(target));
  at = Math.max(within, 0);
  const step = wholeTranscript ? undefined : steps[at - 1];
  document.body.dataset.view = wholeTranscript ? "transcript" : step ? "stage" : stops[at].id;
  $("stage").hidden = !step;
  $("view").textContent = wholeTranscript ? "Step by step" : "Transcript";
  $("view").href = wholeTranscript ? `#${stops[at || 1].id}` : "#transcript";
  $("contents").open = false;
  $("contents").firstChild.textContent = steps[at - 1] ? `Step ${at} of ${steps.length}` : "All steps";
  $("back").setAttribute("aria-disabled", at === 0);
  $("next").setAttribute("aria-disabled", at === stops.length - 1);
  scrollTo(0, 0);
  if (step) drawStep(step, target);
  if (wholeTranscript) steps[at - 1]?.scrollIntoView();
}

// A step adds nothing to the browser's history, so its Back button takes back only a link.
function move(by) {
  if (stops[at + by]) location.replace(`#${stops[at + by].id}`);
  draw(); // At once, or a quick second key would count from the old step.
}

function drawContents() {
  const links = steps.map((step, index) => {
    const link = element("a", "", `${index + 1}. ${step.querySelector("h3").textContent}`);
    link.href = `#${step.id}`;
    if (index + 1 === at) link.setAttribute("aria-current", "step");
    return element("li", "", link);
  });
  $("contents").lastChild.replaceChildren(...links);
  (links[at - 1] ?? links[0]).firstChild.focus();
}

function onKeyInContents(event) {
  const item = event.target.closest("#contents li");
  const other = { ArrowDown: item?.nextSibling, ArrowUp: item?.previousSibling }[event.key];
  other?.firstChild.focus();
  if (other) event.preventDefault();
  if (event.key !== "Escape") return;
  $("contents").open = false;
  $("contents").firstChild.focus();
}

function overflows(box) {
  return box.scrollHeight > box.clientHeight + 1;
}

function hasMoreBelow(box) {
  return box && box.scrollTop + box.clientHeight < box.scrollHeight - 1;
}

// A clicker sends PageDown or an arrow, which always takes a step. Space scrolls first, if it can.
function onKey(event) {
  if ($("contents").open) return onKeyInContents(event);
  const by = FORWARD.includes(event.key) - BACKWARD.includes(event.key);
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!by || modified || document.body.dataset.view === "transcript") return;
  if ([" ", "Enter"].includes(event.key) && event.target.closest("a, button, summary")) return;
  event.preventDefault();
  const boxes = [event.target.closest(".pane"), $("right"), document.scrollingElement];
  const box = event.key === " " && boxes.find(hasMoreBelow);
  if (box) box.scrollBy(0, 0.75 * box.clientHeight);
  else move(by);
}

async function onCopy({ target: button }) {
  if (!button.matches(".copy")) return;
  const code = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // A page served over plain HTTP has no clipboard.
    button.textContent = "Selected";
  }
}

for (const code of document.querySelectorAll(".whole")) {
  code.before(element("button", "copy", "Copy"));
}
$("back").addEventListener("click", () => move(-1));
$("next").addEventListener("click", () => move(1));
$("contents").addEventListener("toggle", () => $("contents").open && drawContents());
addEventListener("click", onCopy);
addEventListener("click", ({ target }) => {
  if (!$("contents").contains(target)) $("contents").open = false;
});
addEventListener("keydown", onKey);
addEventListener("hashchange", draw);
addEventListener("beforeprint", () => {
  for (const card of $("transcript").querySelectorAll(".card")) card.open = true;
});
draw();
