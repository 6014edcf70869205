// Links the parts of the profile: each changes the view, and all are drawn from it.
/* global Activity, Flame, EMPTY_VIEW, readView, writeView, stepBack, readSeries, selectSamples, activityOf */
/* global treeOf, childrenOf, sumOfMatches, linkHotSpots, drawHotSpots, drawFunction, markHotSpots, walkRows */
/* global drawBothSides, linkCauses, findFunction, findArticles, isChosenThread, drawChoices */
/* global brokenStackNotes, differenceKey, flameHelp, timelineHelp */
/* global byId, duration, percent, plural, goTo, letScroll */

const NS_IN_MS = 1e6;
class Explorer {
  constructor(template, articles) {
    template.replaceWith(template.content);
    this.articles = articles;
    this.section = byId("Profile");
    this.graphs = this.section.querySelector(".graphs");
    this.narrowed = this.section.querySelector(".narrowed");
    this.flame = new Flame(byId("frames"), (box, zooms) => this.chooseBox(box, zooms));
    this.activity = new Activity(byId("slices"), (first, end) => this.chooseTime(first, end));
    this.drawn = new Map();
    this.listen();
  }

  listen() {
    const onClick = (id, change) => byId(id).addEventListener("click", () => this.change(change(this.view)));

    onClick("invert", ({ inverted }) => ({ inverted: inverted ? "" : "yes", zoom: "" }));
    onClick("reset", () => ({ zoom: "" }));
    onClick("all-time", () => ({ from: "", to: "" }));
    onClick("swap", ({ workload, baseline }) => ({ workload: baseline, baseline: workload, zoom: "" }));
    byId("search").addEventListener("input", ({ target }) => this.change({ search: target.value }));
    this.section.querySelector(".choices").addEventListener("change", ({ target }) => {
      this.change({ ...target.selectedOptions[0].change, zoom: "" });
    });
    this.section.addEventListener("keydown", walkRows);
    this.section.addEventListener("click", ({ target }) => {
      const button = target.closest("tr") && target.closest("tr").querySelector("button");
      if (!button) return;
      this.change({ function: button.place.name, library: button.place.library });
      byId("function").firstChild.scrollIntoView({ block: "nearest" });
    });
    document.addEventListener("keydown", (event) => {
      const change = event.key === "Escape" && stepBack(this.view);
      if (!change) return;
      event.preventDefault();
      this.change(change);
    });
    addEventListener("hashchange", () => this.follow());
    addEventListener("resize", () => this.show(this.view));
  }

  // With no view in the fragment, it opens on the first comparison that failed.
  follow() {
    const view = readView(location.hash);
    const failure = document.querySelector("a.to-profile");

    if (view || !this.view) this.show(view || (failure ? readView(failure.hash) : EMPTY_VIEW));
    if (view) goTo(this.section);
  }

  change(fields) {
    this.show({ ...this.view, ...fields });
    writeView(this.view);
  }

  chooseBox(box, zooms) {
    const path = [];
    const isFunction = box.place.kind !== "thread";

    for (let step = box; step.parent; step = step.parent) path.push(step.place.index);
    this.change({
      zoom: zooms ? path.reverse().join(".") : this.view.zoom,
      function: isFunction ? box.place.name : "",
      library: isFunction ? box.place.library : "",
    });
  }

  chooseTime(first, end) {
    const [from, to] = [first, end].map((slice) => String(slice * this.series.sliceNs / NS_IN_MS));
    this.change({ from, to });
  }

  seriesOf(article) {
    if (!article.series) {
      article.series = readSeries(article);
      linkHotSpots(article.querySelector(".whole"), article.series.places);
    }
    return article.series;
  }

  // Whether what a part is drawn from has changed since it last was.
  isStale(part, ...inputs) {
    const before = this.drawn.get(part);
    this.drawn.set(part, inputs);
    return !before || inputs.some((input, i) => input !== before[i]);
  }

  settle(wanted) {
    const { article, peers, baseline } = findArticles(this.articles, wanted);
    const { workload, event } = article.dataset;
    const series = this.seriesOf(article);
    const view = { ...wanted, workload, event, baseline: baseline ? wanted.baseline : "" };

    // Threads and times of one workload say nothing of another's.
    if (baseline) Object.assign(view, { thread: "", tid: "", from: "", to: "" });
    if (!series.threads.some((thread) => isChosenThread(thread, view))) view.thread = view.tid = "";
    return Object.assign(this, { article, series, peers, baseline, view });
  }

  show(wanted) {
    const { view, article, series } = this.settle(wanted);

    if (this.isStale("article", article)) this.moveIn();
    if (this.isStale("choices", article, view.thread, view.tid, view.baseline)) drawChoices(this);
    if (this.isStale("selection", article, view.thread, view.tid, view.from, view.to, view.baseline)) this.select();
    if (this.isStale("tree", this.selection, view.inverted)) this.growTree();
    if (this.isStale("flame", this.root, view.zoom, byId("frames").clientWidth)) this.drawFlame();

    const chosen = findFunction(series, view.function, view.library);
    if (this.isStale("function", this.selection, chosen)) {
      for (const hot of article.querySelectorAll(".hot")) markHotSpots(hot, chosen);
      drawFunction(byId("function"), this.selection, chosen);
      letScroll(article);
    }
    this.search(chosen);
  }

  moveIn() {
    const panes = this.article.querySelector(".panes");

    for (const article of this.articles) article.classList.toggle("away", article !== this.article);
    for (const whole of this.section.querySelectorAll(".whole")) whole.hidden = false;
    panes.before(this.graphs);
    panes.append(this.narrowed, byId("function"));
    byId("slices-help").textContent = timelineHelp(this.series);
    byId("slices").className = this.article.dataset.colour;
  }

  select() {
    const { view, series } = this;
    const { sliceNs, sliceCount, threads } = series;
    const sliceOf = (ms, round, unset) =>
      (ms && Number(ms) >= 0 ? Math.min(round(ms * NS_IN_MS / sliceNs), sliceCount) : unset);
    const first = Math.min(sliceOf(view.from, Math.floor, 0), sliceCount - 1);
    const end = Math.max(sliceOf(view.to, Math.ceil, sliceCount), first + 1);
    const isPart = end - first < sliceCount;
    const inThread = ({ thread }) => !view.thread || isChosenThread(threads[thread], view);
    const inTime = ({ slice }) => !isPart || (slice >= first && slice < end);

    this.selection = selectSamples(series, (group) => inThread(group) && inTime(group));
    this.activity.draw(activityOf(series, inThread), sliceNs, first, end);
    this.graphs.querySelector(".activity").hidden = sliceCount < 2 || Boolean(this.baseline);
    byId("last-time").textContent = duration(sliceCount * sliceNs, 6);
    byId("all-time").disabled = !isPart;
    byId("span").textContent = isPart
      ? `${duration(first * sliceNs, 6)} to ${duration(end * sliceNs, 6)}: ${plural(this.selection.samples, "sample")}`
      : series.runs > 1 ? `${plural(series.runs, "run")}, each from its start` : "";
    this.old = this.baseline && selectSamples(this.seriesOf(this.baseline), () => true);
    // The scripts know only functions, so rows that stand for something else stay as they are.
    const whole = this.article.querySelector(".whole"), showsBoth = Boolean(this.old) && "byFunction" in whole.dataset;
    whole.hidden = isPart || Boolean(view.thread) || showsBoth;
    this.narrowed.hidden = !whole.hidden;
    if (showsBoth) drawBothSides(this.narrowed, this.selection, this.old, view);
    else if (whole.hidden) drawHotSpots(this.narrowed, this.selection);
    byId("broken").replaceChildren(...brokenStackNotes(this.selection));
  }

  growTree() {
    const shape = { isInverted: Boolean(this.view.inverted), isCompared: Boolean(this.baseline) };

    this.root = treeOf(this.selection, shape);
    byId("invert").setAttribute("aria-pressed", shape.isInverted);
    byId("swap").hidden = byId("difference").hidden = !this.baseline;
    byId("frames-help").textContent = flameHelp(shape);
    if (!this.baseline) return;
    this.root.twin = treeOf(this.old, shape);
    byId("difference").replaceChildren(...differenceKey(this.root, this.view));
  }

  drawFlame() {
    let top = this.root;

    for (const index of this.view.zoom.split(".")) {
      const child = childrenOf(top).find(({ place }) => String(place.index) === index);
      if (!child) break;
      top = child;
    }
    this.flame.draw(this.root, top);
    byId("reset").disabled = top === this.root;
  }

  search(chosen) {
    const { view, series, selection } = this;
    const wanted = view.search.trim().toLowerCase();
    const found = new Set(wanted ? series.places.filter(({ name }) => name.toLowerCase().includes(wanted)) : []);
    const matches = wanted ? (place) => found.has(place) : null;

    if (byId("search").value !== view.search) byId("search").value = view.search;
    this.flame.mark(chosen, matches);
    if (!this.isStale("search", selection, wanted)) return;
    const sum = matches && sumOfMatches(selection, matches);
    const bound = series.isThinned ? "at least " : "";
    byId("matches").textContent =
      sum ? `Matches: ${bound}${percent(sum.weight / selection.weight)}, ${plural(sum.samples, "sample")}` : "";
  }
}

linkCauses();
const sampled = [...document.querySelectorAll(".series")].filter((article) => article.querySelector(".cell-data"));
if (sampled.length) new Explorer(byId("explorer"), sampled).follow();
