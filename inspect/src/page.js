"use strict";
const marked = [...document.querySelectorAll("[data-line]")];
const lineCount = document.querySelectorAll("#source [data-line]").length;
const linesOf = (element) => [Number(element.dataset.line), Number(element.dataset.last ?? element.dataset.line)];
// Where the selection began, and where it ends.
let anchor = 0;
let focus = 0;

// Scrolls a view, and not the page, to the start of its longest run of lit lines.
function reveal(view) {
    let [run, longest] = [[], []];
    for (const line of view.querySelectorAll(".lit")) {
        if (line.previousElementSibling !== run.at(-1)) run = [];
        run.push(line);
        if (run.length > longest.length) longest = run;
    }
    if (longest.length === 0) return;
    const [top, bottom] = [longest[0].offsetTop, longest.at(-1).offsetTop + longest.at(-1).offsetHeight];
    if (top < view.scrollTop || bottom > view.scrollTop + view.clientHeight) view.scrollTop = top - view.clientHeight / 4;
}

// The view that was clicked in stays where it is.
function select(from, to, clicked) {
    [anchor, focus] = [from, to];
    for (const element of marked) {
        const [first, last] = linesOf(element);
        element.classList.toggle("lit", first >= Math.min(from, to) && last <= Math.max(from, to));
    }
    for (const view of document.querySelectorAll(".panes .view")) if (!view.contains(clicked ?? null)) reveal(view);
}

function showView(button) {
    const section = button.closest("section");
    for (const tab of section.querySelectorAll("button")) tab.setAttribute("aria-pressed", tab === button);
    for (const view of section.querySelectorAll(".view")) {
        view.classList.toggle("hidden", view.dataset.view !== button.dataset.view);
        reveal(view);
    }
}

document.addEventListener("click", (event) => {
    const [button, element] = [event.target.closest("button"), event.target.closest("[data-line]")];
    if (button) showView(button);
    if (!element) return;
    const [first, last] = linesOf(element);
    if (event.shiftKey && anchor > 0) {
        getSelection().removeAllRanges();
        select(anchor, last, element);
    } else {
        select(first, last, element);
    }
});

document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") select(0, 0);
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || focus === 0) return;
    event.preventDefault();
    const next = Math.min(Math.max(focus + step, 1), lineCount);
    select(event.shiftKey ? anchor : next, next);
});

// `page.html#L12` opens with that line selected.
const linked = /^#L(\d+)$/.exec(location.hash);
if (linked) select(Number(linked[1]), Number(linked[1]));
