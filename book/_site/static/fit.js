// Make equations, figures and tables readable on a narrow screen. book.css has the styles.

(() => {
  const SMALLEST = 0.7; // of an equation's size; one that needs less scrolls instead
  const SHRUNK = 0.85; // of a figure's width; below this it can be enlarged
  const CHINESE = document.documentElement.lang.startsWith("zh");
  const WORDY = CHINESE ? 20 : 45; // characters in a table's cell
  const [ENLARGE, FIT] = CHINESE ? ["放大", "适应页面"] : ["Enlarge", "Fit to the page"];

  function fitEquations() {
    const boxes = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("article div.math")]);
    for (const box of boxes) box.style.fontSize = "";
    // Measure them all before changing any, so that the page is laid out once.
    const shares = boxes.map((box) => box.clientWidth / box.scrollWidth);
    boxes.forEach((box, i) => {
      if (shares[i] < 1) box.style.fontSize = `${Math.max(0.98 * shares[i], SMALLEST)}em`;
    });
  }

  /** A browser may break a line after any formula, even before a comma. @param {Element} formula */
  function keepStop(formula) {
    const text = formula.nextSibling;
    if (!(text instanceof Text) || !/^[.,;:?)，。、；：？）]/.test(text.data)) return;
    text.splitText(1);
    const both = document.createElement("span");
    both.className = "unbroken";
    formula.replaceWith(both);
    both.append(formula, text);
  }

  /** @param {HTMLImageElement} image */
  function frame(image) {
    const picture = document.createElement("div");
    const scroller = picture.appendChild(document.createElement("div"));
    const button = picture.appendChild(document.createElement("button"));
    picture.className = "picture";
    button.textContent = ENLARGE;
    image.replaceWith(picture);
    scroller.append(image);

    image.onclick = button.onclick = () => {
      const enlarged = picture.classList.toggle("enlarged");
      button.textContent = enlarged ? FIT : ENLARGE;
    };
    const measure = () => {
      const full = parseFloat(image.style.width) || image.naturalWidth;
      picture.classList.toggle("shrunk", picture.clientWidth < SHRUNK * full);
    };
    image.addEventListener("load", measure);
    new ResizeObserver(() => requestAnimationFrame(measure)).observe(scroller);
  }

  /** @param {HTMLTableElement} table */
  function labelCells(table) {
    const heads = [...table.querySelectorAll("th")].map((head) => head.textContent.trim());
    const cells = [...table.querySelectorAll("td")];
    /** @param {Element} cell */
    const words = (cell) => cell.textContent.replace(/\\\(.*?\\\)/g, "x").trim(); // maths is short
    if (heads.length < 3 || !cells.some((cell) => words(cell).length > WORDY)) return;
    table.classList.add("wordy");
    for (const cell of cells) {
      const head = heads[cell.cellIndex];
      if (cell.cellIndex && head && words(cell)) cell.dataset.label = head.replace(/\\[()]/g, "");
    }
  }

  document.addEventListener("DOMContentLoaded", async () => {
    for (const image of document.querySelectorAll("img")) {
      if (image.matches("article .cell_output > img")) frame(image);
    }
    for (const table of document.querySelectorAll("table")) {
      if (table.matches("article table.table")) labelCells(table);
    }
    await window.MathJax?.startup?.promise;
    document.querySelectorAll("article span.math").forEach(keepStop);
    fitEquations();
    addEventListener("resize", fitEquations);
    document.addEventListener("toggle", fitEquations, true); // one in a folded answer had no width
  });
})();
