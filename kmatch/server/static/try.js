// The page at `/`. Whatever comes from the server or the user is set as text, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const percent = (probability) => `${(100 * probability).toFixed(1)}%`;
let choices = [];

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

async function call(path, body) {
  const key = byId("key").value.trim();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: key ? { Authorization: `Bearer ${key}` } : {},
  });
  byId("unlock").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(key ? "That is not this server's key." : "");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function show(verdict, headings = [], rows = []) {
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  byId("verdict").textContent = verdict;
  byId("results").replaceChildren(line("th", headings), ...rows.map((row) => line("td", row)));
}

// The names of the boxes on each side: one side for a query, and two for a pair.
function sidesOf(choice) {
  return choice.isIndex ? [["Query"]] : (choice.fields ?? [["First text"], ["Second text"]]);
}

function showInputs() {
  const choice = choices[byId("served").selectedIndex];
  const box = (name) => element("label", name, element(choice.fields ? "input" : "textarea"));
  byId("inputs").replaceChildren(...sidesOf(choice).map((names) => element("div", ...names.map(box))));
  byId("send").textContent = choice.isIndex ? "Search" : "Score";
  byId("shown").hidden = true;
  show("");
}

function typed(choice) {
  return sidesOf(choice).map((names, side) => {
    const boxes = byId("inputs").children[side].querySelectorAll("input, textarea");
    if (!choice.fields) return boxes[0].value;
    return Object.fromEntries(names.map((name, place) => [name, boxes[place].value]));
  });
}

function post(path, body) {
  byId("request").textContent = `POST /${path}\n\n${JSON.stringify(body, null, 2)}`;
  byId("shown").hidden = false;
  return call(path, body);
}

async function score(name, labels, [text1, text2]) {
  const { predictions: [answer] } = await post(`v1/models/${name}:predict`, { instances: [{ text1, text2 }] });
  const cut = answer.truncated ? " (the texts were cut)" : "";
  if (!labels.length) return show(`Score ${answer.score.toPrecision(4)}${cut}`);
  const rows = labels.map((label, place) => [label, percent(answer.probabilities[place])]);
  show(answer.label + cut, ["Label", "Probability"], rows);
}

async function search(name, [query]) {
  const { matches } = await post(`v1/indexes/${name}:search`, { query });
  if (!matches.length) return show("No match.");
  const columns = Object.keys(matches[0].row);
  const rows = matches.map((match) => [
    percent(match.probability) + (match.is_match ? " match" : ""),
    ...columns.map((column) => match.row[column] ?? ""),
  ]);
  const verdict = matches.some((match) => match.is_match) ? "" : "No match. The nearest rows:";
  show(verdict, ["Probability", ...columns], rows);
}

function send() {
  const choice = choices[byId("served").selectedIndex];
  const name = encodeURIComponent(choice.name);
  return choice.isIndex ? search(name, typed(choice)) : score(name, choice.labels, typed(choice));
}

async function connect() {
  const { models, indexes } = await call("v1/served");
  choices = [...models, ...indexes.map((index) => ({ ...index, isIndex: true }))];
  const about = (each) => (each.isIndex ? `index of ${each.rows} rows` : `model, version ${each.version}`);
  byId("served").replaceChildren(...choices.map((each) => element("option", `${each.name} (${about(each)})`)));
  byId("try").hidden = false;
  showInputs();
}

const showingErrors = (action) => (event) => {
  event?.preventDefault();
  action().catch((error) => show(error.message));
};
byId("unlock").addEventListener("submit", showingErrors(connect));
byId("try").addEventListener("submit", showingErrors(send));
byId("served").addEventListener("change", showInputs);
showingErrors(connect)();
