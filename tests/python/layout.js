// Everything on the page that is clipped or overlaps, in words.
() => {
  const faults = [];
  const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1;
  const meet = (a, b, slack) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
  const page = { left: 0, right: document.documentElement.clientWidth };
  for (const element of document.querySelectorAll("main :not(svg *)")) {
    const name = `${element.tagName} ${element.textContent.slice(0, 40)}`;
    if (!inside(element.getBoundingClientRect(), page)) faults.push(`off the page: ${name}`);
    if (element.scrollWidth > element.clientWidth + 1) faults.push(`overflows: ${name}`);
  }
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map((t) => [t.textContent, t.getBoundingClientRect()]);
    texts.forEach(([text, box], i) => {
      if (!inside(box, frame) || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) {
        faults.push(`clipped: ${text}`);
      }
      // A text's box has some blank space above and below its letters.
      for (const [other, its] of texts.slice(0, i)) {
        if (meet(box, its, 3)) faults.push(`overlap: ${text} and ${other}`);
      }
    });
  }
  return faults;
};
