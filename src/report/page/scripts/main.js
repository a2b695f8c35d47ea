// Puts the sections on the page, and links to those that this run has.
"use strict";

(() => {
  const sections = [
    ["Overview", headlineSection()],
    ["Wall time", ledgerSection()],
    ["Advice", adviceSection()],
    ["Timeline", run.has_timestamps && timeline.section()],
    ["Memory", memorySection()],
    ["Steps", stepsSection()],
    ["Call tree", callTreeSection()],
    ["Device time", summariesSection()],
    ["Modules", modulesSection()],
    ["Flame graph", flameSection()],
    ["Tensor cores", tensorCoresSection()],
    ["Recording", recordingSection()],
  ].filter(([, section]) => section);
  // A notebook has the rest as text.
  if (window.name === "clprof-only-timeline") {
    document.body.classList.add("embedded");
    fill(document.querySelector("main"), sections.filter(([title]) => title === "Timeline").map(([, section]) => section));
    return;
  }
  const links = sections.map(([title, section]) => el("a", { href: `#${section.id}` }, title));
  const nav = fill(document.querySelector("nav"), links);
  fill(
    document.querySelector("main"),
    sections.map(([, section]) => section),
    el("footer", `Made by clprof ${data.version}`),
  );

  function markCurrentLink() {
    const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    const current = Math.max(
      sections.findLastIndex(([, section]) => isAtEnd || section.getBoundingClientRect().top < 140),
      0,
    );
    if (links[current].getAttribute("aria-current") === "true") return;
    links.forEach((link, index) => link.setAttribute("aria-current", index === current));
    nav.scrollLeft = links[current].offsetLeft - nav.offsetLeft - nav.clientWidth / 3;
  }
  addEventListener("scroll", markCurrentLink);
  markCurrentLink();
})();
