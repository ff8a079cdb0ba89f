"use strict";

const theme = document.getElementById("theme");
theme.hidden = false;
theme.addEventListener("click", () => {
  const style = document.documentElement.style;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
});

function makeSearchable(runs) {
  const [controls, search, outcome, shown, none] = ["controls", "search", "outcome", "shown", "none"]
    .map((id) => document.getElementById(id));
  let texts;

  function filter() {
    texts ??= runs.map((run) => run.textContent.toLowerCase());
    const words = search.value.toLowerCase().split(/\s+/);
    runs.forEach((run, index) => {
      run.hidden = (outcome.value && !run.dataset.outcome.split(" ").includes(outcome.value))
        || !words.every((word) => texts[index].includes(word));
    });
    const count = runs.filter((run) => !run.hidden).length;
    shown.textContent = `${count.toLocaleString("en")} ${count === 1 ? "run" : "runs"}`;
    none.hidden = count > 0;
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.select();
    } else if (step) {
      const stops = [search, ...runs.filter((run) => !run.hidden).map((run) => run.firstElementChild)];
      const here = stops.indexOf(event.target);
      if (here < 0 || !stops[here + step]) return;
      event.preventDefault();
      stops[here + step].focus();
    }
  }

  function openLinked() {
    const linked = runs.find((run) => `#${run.id}` === location.hash);
    if (linked) linked.open = true;
  }

  controls.hidden = false;
  controls.addEventListener("input", filter);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", openLinked);
  openLinked();
}

const runs = [...document.querySelectorAll("details.run")];
if (runs.length) makeSearchable(runs);
