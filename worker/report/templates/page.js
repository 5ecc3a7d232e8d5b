"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const videos = all("article");

// Filters

function filter() {
  const decision = document.querySelector("nav [aria-pressed=true]").dataset.show;
  const fold = (text) => text.normalize().toLowerCase();
  const wanted = fold(byId("search").value.trim());
  for (const video of videos) {
    const named = fold(video.querySelector(".name").textContent).includes(wanted);
    video.hidden = !named || (decision !== "" && video.className !== decision);
  }
  byId("nothing").hidden = videos.some((video) => !video.hidden);
}

for (const button of all("nav button")) {
  button.onclick = () => {
    for (const other of all("nav button")) other.ariaPressed = other === button;
    filter();
  };
}
byId("search").oninput = filter;

// Decisions. The browser keeps them over a reload, unless its storage is switched off.

const labelOf = (video) => video.querySelector(".mark [aria-pressed=true]")?.value;
const keyOf = (video) => `facesift ${video.dataset.id} ${video.dataset.path}`;

function show(video, label) {
  for (const button of all(".mark button", video)) button.ariaPressed = button.value === label;
}

function count() {
  const marked = videos.filter(labelOf).length;
  byId("marked").textContent = marked;
  byId("save").disabled = marked === 0;
}

for (const video of videos) {
  for (const button of all(".mark button", video)) {
    button.onclick = () => {
      const label = labelOf(video) === button.value ? "" : button.value;
      show(video, label);
      count();
      localStorage.setItem(keyOf(video), label);
    };
  }
}

byId("save").onclick = () => {
  const rows = videos.filter(labelOf).map((video) => [JSON.parse(video.dataset.path), labelOf(video)]);
  const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const lines = [["path", "label"], ...rows].map((row) => `${row.map(quote).join(",")}\r\n`);
  const link = document.createElement("a");
  // Without the byte-order mark, Excel does not read the file as UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
};

for (const video of videos) show(video, localStorage.getItem(keyOf(video)));
count();
