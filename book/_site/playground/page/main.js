// Holds the state, asks the engine whenever it changes, and draws the views. Loaded last.

(() => {
  const engine = new Engine();
  let { state, damaged } = readAddress(location.search);
  let fromAddress = true;
  /** @type {{ question: string, answer: Answer } | null} */
  let shown = null;
  let turn = 0; // counts the changes, so that a late reply to an earlier one can be told
  let addressTimer = 0;

  const status = make("div", { id: "play-status", role: "status" });
  const outputs = make("div", { id: "play-outputs", role: "status" });
  const aboutModel = make("div");
  const results = [outputs, slot("steps"), slot("inside"), slot("compare")];

  /** @type {Change} */
  function change(changes) {
    state = { ...state, ...changes };
    [damaged, fromAddress] = [[], false];
    if ("text" in changes && !("model" in changes)) fillBox(state.text);
    clearTimeout(addressTimer); // browsers limit how often an address may change
    addressTimer = setTimeout(() => history.replaceState(null, "", addressOf(state)), 100);
    update();
  }

  /** @type {(...children: Child[]) => void} */
  function report(...children) {
    const warning = damaged.length > 0 && message(say("damaged", { fields: damaged.join(", ") }));
    redraw(status, warning, ...children);
  }

  /** @param {boolean} busy */
  function setBusy(busy) {
    for (const view of results) view.setAttribute("aria-busy", `${busy}`);
  }

  /** @type {(...reason: Child[]) => void} */
  function showNoAnswer(...reason) {
    shown = null;
    for (const view of results) redraw(view, view !== outputs && note(say("noAnswer")));
    report(...reason);
  }

  /** @param {Answer} answer */
  function showAnswer(answer) {
    const chosen = chosenHead(state, answer);
    const within = { step: answer.step, query: chosen.query, key: state.key < 0 ? -1 : chosen.key };
    for (const field of /** @type {const} */ (["step", "query", "key"])) {
      if (fromAddress && state[field] !== within[field]) damaged.push(field);
    }
    state = { ...state, ...within };
    report(...warningsView(answer));
    // A screen reader speaks whatever is put here, so only a new output is.
    const cards = outputsView(state, answer);
    if (!cards.isEqualNode(outputs.firstChild)) redraw(outputs, cards);
    redraw(slot("steps"), ...stepsView(state, answer, change));
    redraw(
      slot("inside"),
      make("div.beside", {}, mapView(state, answer, change), layerView(state, answer, change)),
      ...headView(state, chosen, change),
      ...numberView(state, chosen),
    );
    redraw(slot("compare"), outputsView(state, answer));
  }

  function showProgress() {
    const progress = status.querySelector("progress");
    if (progress) progress.value = engine.progress.get(state.model) ?? 0;
  }

  async function update() {
    const mine = ++turn;
    redraw(aboutModel, ...modelView(state, change));
    redraw(slot("method"), ...methodView(state, change));
    redraw(slot("break"), ...breakView(state, change));
    const { attention, head, query, key, ...question } = state;
    const count = [...state.text].length;
    if (count > MAX_CHARACTERS) {
      showNoAnswer(message(say("tooManyCharacters", { limit: MAX_CHARACTERS })));
    } else if (shown?.question === JSON.stringify(question)) {
      showAnswer(shown.answer);
    } else {
      setBusy(true);
      await ask(question, () => mine === turn);
    }
    if (mine === turn) setBusy(false);
  }

  /** @type {(question: Question, isCurrent: () => boolean) => Promise<void>} */
  async function ask(question, isCurrent) {
    const model = listingOf(question.model);
    if (!engine.ready.has(model.name)) {
      showNoAnswer(...loadingView(model, engine.progress.get(model.name) ?? 0));
      await engine.load(model, showProgress);
      if (!isCurrent()) return;
      if (!engine.ready.has(model.name)) {
        return showNoAnswer(message(say("loadFailed"), button("retry", say("retry"), update)));
      }
    }
    const reply = await engine.ask(question);
    if (!reply || !isCurrent()) return;
    if ("refused" in reply) return showNoAnswer(message(say(reply.refused, { ...reply })));
    shown = { question: JSON.stringify({ ...question, step: reply.step }), answer: reply };
    showAnswer(reply);
  }

  for (const view of document.querySelectorAll("[data-view]")) {
    view.classList.add("play", "mathjax_ignore");
    const colours = Object.entries(PLAYGROUND.colours).map(([role, hex]) => `--${role}: ${hex}`);
    view.setAttribute("style", colours.join("; "));
  }
  redraw(slot("ask"), askForm(state.text, change), status, outputs, aboutModel);
  update();
})();
