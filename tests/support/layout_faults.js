() => {
  const faults = [];
  const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const fault = (what, each) => faults.push(`${innerWidth}x${innerHeight}: ${each.outerHTML.slice(0, 70)} ${what}`);
  const check = (selector, leastWidth = 0, leastHeight = 0) => {
    for (const each of all(selector)) {
      const { x, y, width, height } = each.getBoundingClientRect();
      const hits = [0.15, 0.5, 0.85].map((part) => document.elementFromPoint(x + part * width, y + part * height));
      if (!hits.every((hit) => each.contains(hit))) fault("is out of view", each);
      if (width < leastWidth || height < leastHeight) fault(`is only ${width} by ${height}`, each);
    }
  };
  check("#begin, #to-rules, #more, .switch label, .bar button, .prompt button, .sheet footer > *", 30, 30);
  check(".tray button", 44, 28);
  check(".near .hand .card", 38);
  check(".felt:not([data-tray=covering]) #table .card", all("#table .card").length > 8 ? 20 : 34);
  check(".sheet :is(h2, th, td, .notes)");
  for (const each of all(".tray, .voice p, .sheet .leaves, .sheet :is(th, td), html:has(#lobby[hidden])")) {
    if (each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1) fault("overflows", each);
  }
  for (const name of all(".plate .name").filter((each) => /^\w{1,9}$/.test(each.textContent))) {
    if (name.offsetHeight > 1.9 * parseFloat(getComputedStyle(name).fontSize)) fault("is broken in two", name);
  }
  return faults;
}
