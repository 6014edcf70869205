// The choice of workload, event, thread and baseline. An article is the part of the page that holds a series.
/* global byId */
/* exported findArticles, isChosenThread, drawChoices */

function having(articles, field, value) {
  return articles.filter(({ dataset }) => dataset[field] === value);
}

// A fragment may say anything: what names nothing in this page falls back to what is there.
function findArticles(articles, view) {
  const narrow = (some, field) => [having(some, field, view[field]), some].find(({ length }) => length);
  const [article] = narrow(narrow(articles, "workload"), "event");
  const { event, unit } = article.dataset;
  const isWeighed = ({ dataset }) => !("unweighed" in dataset);
  const alike = having(having(articles, "event", event), "unit", unit).filter(isWeighed);
  const peers = isWeighed(article) ? alike.filter((peer) => peer !== article) : [];

  return { article, peers, baseline: having(peers, "workload", view.baseline)[0] };
}

function isChosenThread({ name, tid }, view) {
  return name === view.thread && (!view.tid || tid === view.tid);
}

// An option is [label, the change of view that it makes]. A choice of one is not shown.
function fillChoice(select, options, view) {
  const isCurrent = ([, change]) => Object.entries(change).every(([field, value]) => view[field] === value);

  select.replaceChildren(...options.map(([label, change]) => Object.assign(new Option(label), { change })));
  select.selectedIndex = Math.max(0, options.findIndex(isCurrent));
  select.parentNode.hidden = options.length < 2;
}

function threadOptions(threads) {
  const names = new Map(threads.map(({ name }) => [name, []]));
  const options = [["all", { thread: "", tid: "" }]];

  for (const { name, tid } of threads) names.get(name).push(tid);
  for (const [thread, tids] of threads.length > 1 ? names : []) {
    if (tids.length > 1 && names.size > 1) options.push([`${thread} (all)`, { thread, tid: "" }]);
    for (const tid of tids) options.push([`${thread} (${tid === "-1" ? "others" : tid})`, { thread, tid }]);
  }
  return options;
}

function drawChoices({ articles, peers, series, view }) {
  const values = (some, field) => [...new Set(some.map(({ dataset }) => dataset[field]))];
  const options = (field, names) => names.map((name) => [name || "nothing", { [field]: name }]);

  fillChoice(byId("workload"), options("workload", values(articles, "workload")), view);
  fillChoice(byId("event"), options("event", values(having(articles, "workload", view.workload), "event")), view);
  fillChoice(byId("thread"), view.baseline ? [] : threadOptions(series.threads), view);
  fillChoice(byId("baseline"), options("baseline", ["", ...values(peers, "workload")]), view);
}
