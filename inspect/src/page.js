"use strict";
/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector))];
const marked = all("[data-line]");
const lineCount = document.querySelectorAll("#source [data-line]").length;
/** @param {HTMLElement} element */
const linesOf = (element) => [Number(element.dataset.line), Number(element.dataset.last ?? element.dataset.line)];
// Where the selection began, and where it ends.
let anchor = 0;
let focus = 0;

/** Scrolls a view, and not the page, to the start of its longest run of lit lines. @param {HTMLElement} view */
function reveal(view) {
    /** @type {HTMLElement[][]} */
    let [run, longest] = [[], []];
    for (const line of all(".lit:not(.kernel.hidden *)", view)) {
        if (line.previousElementSibling !== run.at(-1)) run = [];
        run.push(line);
        if (run.length > longest.length) longest = run;
    }
    const last = longest.at(-1);
    if (!last) return;
    const [top, bottom] = [longest[0].offsetTop, last.offsetTop + last.offsetHeight];
    if (top < view.scrollTop || bottom > view.scrollTop + view.clientHeight) view.scrollTop = top - view.clientHeight / 4;
}

/**
 * The view that was clicked in stays where it is.
 * @param {number} from @param {number} to @param {HTMLElement} [clicked]
 */
function select(from, to, clicked) {
    [anchor, focus] = [from, to];
    for (const element of marked) {
        const [first, last] = linesOf(element);
        element.classList.toggle("lit", first >= Math.min(from, to) && last <= Math.max(from, to));
    }
    // Lines that only another kernel has bring that one up.
    const owners = all(".panes .kernel:has(.lit)");
    if (owners.length > 0 && owners.every((part) => part.classList.contains("hidden"))) showKernel(owners[0].dataset.kernel);
    for (const view of all(".panes .view")) if (!view.contains(clicked ?? null)) reveal(view);
}

/** @param {string | undefined} position */
function showKernel(position) {
    for (const tab of all("nav button")) tab.setAttribute("aria-pressed", String(tab.dataset.kernel === position));
    for (const part of all(".kernel")) part.classList.toggle("hidden", part.dataset.kernel !== position);
}

/** @param {HTMLElement} button */
function showView(button) {
    const section = /** @type {HTMLElement} */ (button.closest("section"));
    for (const tab of all("button", section)) tab.setAttribute("aria-pressed", String(tab === button));
    for (const view of all(".view", section)) {
        view.classList.toggle("hidden", view.dataset.view !== button.dataset.view);
        reveal(view);
    }
}

document.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    const [button, element] = [target.closest("button"), target.closest("[data-line]")];
    if (button?.dataset.kernel) showKernel(button.dataset.kernel);
    else if (button) showView(button);
    if (!(element instanceof HTMLElement)) return;
    const [first, last] = linesOf(element);
    if (event.shiftKey && anchor > 0) {
        getSelection()?.removeAllRanges();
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
