// Shows the kernel's HTML, and reports clicks on anything with a data-do attribute.

// The second half of a double click would land on whatever the first has put in its place.
function dropRepeat(event) {
  const target = event.target.closest?.(".dl-panel :is(.jupyter-button, [data-do])");
  if (event.detail > 1 && target && target.dataset.do !== "page") {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}
// Each view loads this module anew, and the page needs one listener.
window.dreamlabDropRepeat ??= dropRepeat;
document.addEventListener("click", window.dreamlabDropRepeat, true);

// The arrow keys go from cell to cell of a grid, past any that have nothing to open.
function moveInGrid(event) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  let cell = event.target.closest(".grid td");
  if (!cell || !steps[event.key]) return;
  event.preventDefault();
  const [down, right] = steps[event.key];
  const { rows } = cell.closest("table");
  do cell = rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + right];
  while (cell && !cell.querySelector("button"));
  cell?.querySelector("button").focus();
}

function render({ model, el }) {
  el.classList.add("dl-live");
  const keyed = () => [...el.querySelectorAll("[data-key]")];
  const identity = (e) => {
    const clickable = e.closest("[data-do]")?.dataset;
    return e.ariaLabel?.endsWith(" page")
      ? e.ariaLabel + clickable.value.split(":")[0]
      : JSON.stringify(clickable ?? null);
  };

  function draw() {
    // What was unfolded or scrolled stays so.
    const was = new Map(keyed().map((e) => [e.dataset.key, [e.open, e.scrollTop]]));
    const focused = el.contains(document.activeElement) && identity(document.activeElement);
    el.innerHTML = model.get("html");
    // So that the keyboard can go on from where it was.
    [...el.querySelectorAll("button, input")]
      .find((e) => identity(e) === focused)
      ?.focus({ preventScroll: true });
    for (const e of keyed()) {
      if (was.has(e.dataset.key)) [e.open, e.scrollTop] = was.get(e.dataset.key);
      else if ("end" in e.dataset) requestAnimationFrame(() => (e.scrollTop = e.scrollHeight));
    }
  }

  el.addEventListener("click", (event) => {
    const target = event.target.closest("[data-do]");
    if (target) model.send({ do: target.dataset.do, value: target.dataset.value });
  });
  el.addEventListener("keydown", moveInGrid);
  model.on("change:html", draw);
  draw();
}

export default { render };
