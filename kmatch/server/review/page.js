// The review page. The server renders and escapes all HTML; this file sends keys and clicks to it.

const byId = (id) => document.getElementById(id);
const content = byId("content");
const { tables, job } = document.body.dataset;

const KEYS = {
  1: "label", 2: "groups", 3: "explain", 4: "history",
  s: "same", d: "different", u: "unsure", z: "undo",
  x: "split remove", j: "join", e: "why", n: "next", p: "previous",
};

const state = {
  view: "label",
  pair: null, // On show: its rows, and any answer that it has.
  page: 0,
  picked: null, // The first row of a join, with its cluster.
  touched: [], // Rows whose groups stay in the list when it is drawn again.
  round: null, // The round of learning that is on show.
  status: null,
  undo: JSON.parse(sessionStorage.getItem(tables) ?? "[]"),
};

// Talking to the server

async function post(path, body = {}) {
  const request = { method: "POST", body: JSON.stringify({ ...body, tables }) };
  const response = await fetch(path, request).catch(() => {
    throw new Error("kmatch review is not running, so nothing was changed. Start it again.");
  });
  const result = await response.json().catch(() => ({ error: "The server has failed." }));
  if (!response.ok) throw Object.assign(new Error(result.error), { status: response.status });
  if (result.status.html !== state.status?.html) byId("status").innerHTML = result.status.html;
  state.status = result.status;
  return result;
}

let running = Promise.resolve();
let waiting = 0;
let isActing = false;

/** Runs tasks one after another, and shows their errors. */
function inTurn(task) {
  waiting += 1;
  document.body.ariaBusy = "true";
  running = running.then(task).catch((error) => say(error.message, true)).then(() => {
    waiting -= 1;
    document.body.ariaBusy = String(waiting > 0);
    updateButtons();
  });
  return running;
}

async function save(path, body) {
  const { undo } = await post(path, body);
  if (undo.length) setUndo([...state.undo.slice(-199), undo]);
  const replaced = undo.filter(([, , earlier]) => earlier).length;
  return replaced ? ` Earlier answers that this replaces: ${replaced}.` : "";
}

function setUndo(stack) {
  state.undo = stack;
  sessionStorage.setItem(tables, JSON.stringify(stack.filter((changes) => changes.length < 200)));
}

/** Follows the learning. A pair that is being judged is left as it is. */
async function poll() {
  if (!waiting && !document.hidden) {
    await post("status").catch(() => {});
    const isBehind = state.status?.is_learning === false && state.status.round !== state.round;
    if (isBehind && !(state.view === "label" && state.pair)) inTurn(redraw);
  }
  setTimeout(poll, state.status?.is_learning ? 300 : 1000);
}

// Drawing

let messageTimer;

function say(text, isError = false) {
  byId("message").textContent = text;
  byId("message").className = isError ? "error" : "";
  clearTimeout(messageTimer);
  if (text && !state.picked) messageTimer = setTimeout(() => say(""), isError ? 12000 : 4000);
}

function showNote(text) {
  const note = Object.assign(document.createElement("p"), { className: "nothing" });
  note.textContent = text;
  content.replaceChildren(note);
}

async function showPair(which = {}) {
  const { rows, answer, html, status } = await post("pair", which);
  state.pair = rows && { rows, answer };
  state.round = status.round;
  if (rows) content.innerHTML = html;
  else showNote(status.is_learning ? "Learning from your answers…" : "No pair is left to ask about.");
}

async function showList(rows) {
  const query = byId("search").elements.query.value;
  const { html, total, size, status } = await post(state.view, { query, page: state.page, rows });
  const pages = Math.max(Math.ceil(total / size), 1);
  if (state.page >= pages && !rows) {
    state.page = pages - 1;
    return showList();
  }
  Object.assign(state, { round: status.round, pages });
  content.innerHTML = html;
  byId("page").textContent = `Page ${state.page + 1} of ${pages.toLocaleString("en")}`;
  findRow(state.picked?.row)?.classList.add("picked");
}

async function showPage(page) {
  Object.assign(state, { page, touched: [] });
  await showList();
  content.scrollTop = 0;
  select(content.querySelector(".found") ?? listedRows()[0]);
}

/** Draws the same things with what has been learned, and keeps the user's place. */
async function redraw() {
  if (state.view === "groups") {
    const row = current()?.dataset.row;
    const shown = [...content.querySelectorAll("tbody")].flatMap((group) => {
      const rows = JSON.parse(group.dataset.rows);
      return [...rows.slice(-1), ...rows.filter((each) => state.touched.includes(each))];
    });
    await showList(shown.length ? shown : undefined);
    select(findRow(row) ?? listedRows()[0]);
  } else if (state.view === "history") {
    const { row, mate } = current()?.dataset ?? {};
    await showList();
    select(content.querySelector(`[data-row="${row}"][data-mate="${mate}"]`) ?? listedRows()[0]);
  } else if (state.pair) await showPair({ rows: state.pair.rows });
  else if (state.view === "label") await showPair();
  else state.round = state.status.round;
}

function enter(view) {
  Object.assign(state, { view, pair: null, picked: null });
  say("");
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaCurrent = String(tab.dataset.action === view);
  }
  for (const element of document.querySelectorAll("[data-views]")) {
    element.hidden = !element.dataset.views.split(" ").includes(view);
  }
  content.replaceChildren();
  content.focus();
}

function updateButtons() {
  const row = current();
  const hasPair = state.pair || row;
  const enabled = {
    same: hasPair, different: hasPair, unsure: hasPair, remove: row,
    split: row && groupOf(row).length > 1, join: row, why: row && (row.dataset.mate || state.picked),
    undo: state.undo.length, previous: state.page > 0, next: state.page + 1 < state.pages,
  };
  for (const button of document.querySelectorAll("footer button")) {
    button.disabled = !enabled[button.dataset.action];
  }
}

// The rows of a list

const listedRows = () => [...content.querySelectorAll("[data-row]")];
const current = () => content.querySelector(".current");
const findRow = (row) => content.querySelector(`[data-row="${row}"]:not(.outside)`);
const numberOf = (row) => Number(row.dataset.row);
const idOf = (row) => row.querySelector("bdi").textContent;

/** The rows that the user sees together with this one. */
function groupOf(row) {
  if (row.matches(".outside, .gone")) return [numberOf(row)];
  const gone = [...row.parentElement.querySelectorAll(".gone")].map(numberOf);
  return JSON.parse(row.parentElement.dataset.rows ?? "[]").filter((each) => !gone.includes(each));
}

function select(row) {
  current()?.classList.remove("current");
  row?.classList.add("current");
  row?.scrollIntoView({ block: "nearest" });
  updateButtons();
}

function move(step) {
  const rows = listedRows();
  select(rows[rows.indexOf(current()) + step] ?? current());
}

function dropPick() {
  state.picked = null;
  content.querySelector(".picked")?.classList.remove("picked");
  say("");
}

// Actions

async function answer(given) {
  const listed = current()?.dataset;
  const rows = listed ? [Number(listed.row), Number(listed.mate)] : state.pair.rows;
  const was = (listed ?? state.pair).answer;
  say("");
  await save("answer", { changes: [[...rows, given, was]] }).catch((error) => {
    if (error.status !== 409) throw error;
    say(error.message, true); // Another tab was first, so this one moves on.
  });
  if (state.view !== "label") return redraw();
  await showPair();
  content.scrollTop = 0;
}

const actions = {
  label() { enter("label"); return showPair(); },
  groups() { enter("groups"); return showPage(0); },
  history() { enter("history"); return showPage(0); },
  explain() {
    enter("explain");
    showNote("Give two ids, to see each field’s evidence for and against.");
    byId("ids").elements[0].focus();
  },
  same: () => answer("same"),
  different: () => answer("different"),
  unsure: () => answer("unsure"),
  remove: () => answer(null),
  next: () => showPage(state.page + 1),
  previous: () => showPage(state.page - 1),

  async undo() {
    const changes = state.undo.at(-1);
    await post("answer", { changes }).catch((error) => {
      if (error.status === 409) setUndo(state.undo.slice(0, -1)); // It can never succeed.
      throw error;
    });
    setUndo(state.undo.slice(0, -1));
    if (state.view === "label" && changes.length === 1) {
      await showPair({ rows: changes[0].slice(0, 2) });
    } else await redraw();
    say("Undone.");
  },

  async split() {
    const row = current();
    const note = await save("split", { row: numberOf(row), rows: groupOf(row) });
    state.touched.push(...groupOf(row));
    row.classList.add("gone");
    say(`${idOf(row)} is ${job === "link" ? "unlinked" : "split off"}.${note}`);
  },

  async join() {
    const row = current();
    const first = state.picked;
    const rows = job === "link" ? [numberOf(row)] : groupOf(row);
    if (!first) {
      state.picked = { row: numberOf(row), rows, id: idOf(row) };
      row.classList.add("picked");
      const other = job === "link" ? "a row of the other table" : "a row of the other cluster";
      return say(`Now choose ${other} for ${idOf(row)}, and press J again. Esc cancels.`);
    }
    if (rows.includes(first.row)) throw new Error("Choose another row’s cluster. Esc cancels.");
    const note = await save("join", { rows: first.rows, others: rows });
    dropPick();
    say(`${first.id} and ${idOf(row)} are ${job === "link" ? "linked" : "joined"}.${note}`);
  },

  async why() {
    const row = current();
    const rows = [numberOf(row), state.picked?.row ?? Number(row.dataset.mate)];
    const back = { view: state.view, page: state.page, row: row.dataset.row };
    enter("explain");
    state.back = back;
    await showPair({ rows });
    say("Esc goes back to the list.");
  },
};

async function goBack() {
  const { view, page, row } = state.back;
  state.back = null;
  enter(view);
  await showPage(page);
  select(findRow(row) ?? listedRows()[0]);
}

// Keys and clicks

document.addEventListener("click", ({ target }) => {
  const action = target.closest("[data-action]")?.dataset.action;
  const row = target.closest("[data-row]");
  if (row) select(row);
  // A second press must not answer a pair that has not been seen yet.
  else if (action && (!isActing || target.closest("nav"))) {
    isActing = true;
    inTurn(actions[action]).then(() => (isActing = false));
  }
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input");
  if (key === "escape") {
    if (isTyping) content.focus();
    else if (state.picked) dropPick();
    else if (state.view === "explain" && state.back) inTurn(goBack);
  } else if (current() && (key === "arrowdown" || key === "arrowup")) {
    content.focus();
    move(key === "arrowdown" ? 1 : -1);
  } else if (isTyping) return;
  else if (key === "/") document.querySelector("form:not([hidden]) input")?.select();
  else if (key in KEYS) {
    const buttons = KEYS[key].split(" ").map((name) => `[data-action=${name}]:not([hidden])`);
    if (!event.repeat) document.querySelector(buttons.join())?.click();
  } else return;
  event.preventDefault();
});

let searchTimer;

byId("search").addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => inTurn(() => state.view === "groups" && showPage(0)), 250);
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(searchTimer);
  content.focus();
  inTurn(() => showPage(0));
});

byId("ids").addEventListener("submit", (event) => {
  event.preventDefault();
  inTurn(async () => {
    await showPair({ ids: new FormData(event.target).getAll("id") });
    say("");
    content.focus();
  });
});

inTurn(actions.label);
poll();
