// Draws state.json each second. Names only ever become text nodes.
"use strict";

const PERIOD_MS = 1000;
// A larger job's neighbouring ranks share a row and a column of the traffic table.
const MOST_ROWS = 16;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const figure = (value, unit = 1, decimals = 0) => (value === null ? "?" : (value / unit).toFixed(decimals));
const gibibytes = (bytes) => figure(bytes, 2 ** 30, 1);

function amount(bytes) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// "0-3, 6" for the sorted numbers 0, 1, 2, 3 and 6.
function spans(numbers) {
  const runs = [];
  for (const number of numbers) {
    if (runs.at(-1)?.[1] === number - 1) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}

function gauge(label, value, most, text) {
  const bar = element("progress", "");
  bar.value = value && most ? value / most : 0;
  bar.ariaLabel = label;
  return element("div", "gauge", element("span", "", label), bar, element("span", "", text));
}

function rankLines(jobs, belongs) {
  return jobs.flatMap((job) => {
    const numbers = job.ranks.filter(belongs).map((rank) => rank.rank);
    const noun = numbers.length === 1 ? "rank" : "ranks";
    return numbers.length ? [element("p", "ranks", `${job.program}: ${noun} ${spans(numbers)}`)] : [];
  });
}

function drawGpu(gpu, node, jobs) {
  const used = `${gibibytes(gpu.memory_used_bytes)} of ${gibibytes(gpu.memory_total_bytes)} GiB`;
  const power = `${figure(gpu.power_watts)} of ${figure(gpu.power_limit_watts)} W`;
  return element("div", "gpu",
    element("h4", "", `GPU ${gpu.index}: ${gpu.name}, ${figure(gpu.celsius)} °C`),
    gauge("Load", gpu.load_percent, 100, `${figure(gpu.load_percent)}%`),
    gauge("Memory", gpu.memory_used_bytes, gpu.memory_total_bytes, used),
    gauge("Power", gpu.power_watts, gpu.power_limit_watts, power),
    ...rankLines(jobs, (rank) => rank.host === node.host && rank.gpu === gpu.uuid),
    ...gpu.processes.map((process) => element("p", "aside",
      `Process ${process.pid} ${process.name}: ${gibibytes(process.memory_bytes)} GiB`)));
}

function drawNode(node, jobs) {
  const onNoGpu = (rank) => rank.host === node.host && !node.gpus.some((gpu) => gpu.uuid === rank.gpu);
  return element("section", node.silent ? "node silent" : "node",
    element("h3", "", node.host, node.silent ? " (silent)" : ""),
    element("p", "aside", node.note),
    ...rankLines(jobs, onNoGpu),
    ...node.gpus.map((gpu) => drawGpu(gpu, node, jobs)));
}

function drawTraffic(job) {
  const each = Math.ceil(job.size / MOST_ROWS);
  const labels = Array.from({ length: Math.ceil(job.size / each) }, (_, row) => {
    const last = Math.min((row + 1) * each, job.size) - 1;
    return last > row * each ? `${row * each}–${last}` : `${last}`;
  });
  const cells = labels.map(() => labels.map(() => ({ rate: 0, bytes: 0 })));
  for (const link of job.traffic) {
    const cell = cells[Math.floor(link.from / each)]?.[Math.floor(link.to / each)];
    if (!cell) continue;
    cell.rate += link.bytes_per_second;
    cell.bytes += link.bytes;
  }
  const most = Math.max(1, ...cells.flat().map((cell) => cell.rate));
  const drawCell = ({ rate, bytes }) => {
    const cell = element("td", "", bytes ? `${amount(rate)}/s` : "");
    cell.title = `${amount(bytes)} so far`;
    cell.style.setProperty("--heat", `${(55 * rate) / most}%`);
    return cell;
  };
  const heading = (text) => element("th", "", text);
  return element("div", "traffic", element("table", "",
    element("tr", "", heading(""), ...labels.map((label) => heading(`to ${label}`))),
    ...cells.map((row, i) => element("tr", "", heading(`from ${labels[i]}`), ...row.map(drawCell)))));
}

function drawJob(job) {
  const total = (key) => amount(job.traffic.reduce((sum, link) => sum + link[key], 0));
  const silent = job.ranks.filter((rank) => rank.silent).map((rank) => rank.rank);
  const nodes = new Set(job.ranks.map((rank) => rank.host)).size;
  const card = element("section", silent.length ? "job silent" : "job",
    element("h3", "", job.program, silent.length ? ` (silent ranks: ${spans(silent)})` : ""),
    element("p", "summary", `Ranks: ${job.size}. Nodes: ${nodes}. ` +
      `Between ranks: ${total("bytes_per_second")}/s, ${total("bytes")} so far.`),
    drawTraffic(job));
  card.dataset.job = job.job;
  return card;
}

function draw({ nodes, jobs, notes }) {
  const fill = (id, children) => document.getElementById(id).replaceChildren(...children);
  const tables = () => [...document.querySelectorAll(".traffic")];
  const scrolled = new Map(tables().map((table) => [table.parentNode.dataset.job, table.scrollLeft]));
  fill("nodes", nodes.map((node) => drawNode(node, jobs)));
  fill("jobs", jobs.length ? jobs.map(drawJob) : [element("p", "aside", "No job is running.")]);
  fill("notes", notes.map((note) => element("p", "aside", note)));
  for (const table of tables()) table.scrollLeft = scrolled.get(table.parentNode.dataset.job) ?? 0;
}

async function refresh() {
  let live = true;
  try {
    draw(await (await fetch("state.json", { signal: AbortSignal.timeout(10 * PERIOD_MS) })).json());
  } catch {
    live = false;
  }
  document.body.classList.toggle("lost", !live);
  document.getElementById("status").textContent = live ? "Live" : "The monitor does not answer";
  setTimeout(refresh, PERIOD_MS);
}

refresh();
