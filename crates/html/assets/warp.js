// One warp's request as a picture: its 32 lanes above, and what they touch below.

const WIDTH = 900, LEFT = 68, STEP = 26, CELL = 23, LANES_Y = 4, TARGETS_Y = 104;
const columnX = (column) => LEFT + column * STEP;
const label = (x, y, text, more = {}) => svg("text", { x, y, "text-anchor": "middle", "font-size": 13, ...more }, text);
const rowLabel = (y, text) => label(LEFT - 8, y, text, { "text-anchor": "end", "font-size": 14, class: "faint" });
const activeLanes = (request) =>
  request.addresses.flatMap((address, lane) => (address === null ? [] : [{ lane, address }]));

/** The lanes, with a wire from each active one to `target(address)`: an x and a class. */
function lanesAndWires(request, target, describe) {
  const lanes = request.addresses.map((address, lane) => {
    const x = columnX(lane), middle = x + CELL / 2, top = LANES_Y + CELL, bend = (top + TARGETS_Y) / 2;
    const end = address === null ? null : target(address);
    return svg("g", { class: `lane ${end ? end.class : "idle"}` },
      svg("title", {}, `lane ${lane}: ${end ? describe(address) : "inactive"}`),
      end && svg("path", { d: `M${middle} ${top}C${middle} ${bend} ${end.x} ${bend} ${end.x} ${TARGETS_Y}` }),
      svg("rect", { x, y: LANES_Y, width: CELL, height: CELL, rx: 11 }),
      label(middle, LANES_Y + 16, lane));
  });
  return [rowLabel(LANES_Y + 16, "lane"), lanes];
}

const picture = (name, height, ...parts) =>
  svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": name, class: "warp" }, parts);

/** Under each bank hang the words wanted from it. A bank serves one word in each pass. */
function bankPicture(request) {
  const banks = Array.from({ length: 32 }, () => []);
  for (const { address } of activeLanes(request)) {
    for (let word = Math.floor(address / 4); word * 4 < address + request.bytes_per_lane; word++) {
      // Lanes that read or write one word share a pass. Atomics take turns.
      if (request.access === "atomic" || !banks[word % 32].includes(word)) banks[word % 32].push(word);
    }
  }
  const depth = Math.max(...banks.map((words) => words.length));
  const row = Math.min(24, 208 / depth), top = TARGETS_Y + CELL + 6;
  const state = (words) => (words.length === 0 ? "idle" : words.length > request.ideal ? "waste" : "good");
  const columns = banks.map((words, bank) =>
    svg("g", { class: `bank ${state(words)}` },
      svg("rect", { x: columnX(bank), y: TARGETS_Y, width: CELL, height: CELL, rx: 3 }),
      label(columnX(bank) + CELL / 2, TARGETS_Y + 16, bank),
      words.map((word, pass) => svg("g", { class: `word ${pass < request.ideal ? "good" : "waste"}` },
        svg("title", {}, `word ${word}`),
        svg("rect", { x: columnX(bank), y: top + pass * row, width: CELL, height: row - 1.5, rx: 1.5 }),
        row >= 13 && label(columnX(bank) + CELL / 2, top + pass * row + row / 2 + 2.5, word, { "font-size": word > 999 ? 8 : 10 })))));
  const target = (address) => {
    const bank = Math.floor(address / 4) % 32;
    return { x: columnX(bank) + CELL / 2, class: state(banks[bank]) };
  };
  const passes = Array.from({ length: depth }, (_, pass) => pass).filter((pass) => row >= 13 || pass === 0 || (pass + 1) % 8 === 0);
  return picture("32 lanes against the 32 banks", top + depth * row + 8,
    lanesAndWires(request, target, (address) => `word ${Math.floor(address / 4)}`),
    rowLabel(TARGETS_Y + 16, "bank"), columns,
    passes.map((pass) => rowLabel(top + pass * row + row / 2 + 4, `pass ${pass + 1}`)));
}

/** Each column is one unit that memory serves whole, with the bytes that lanes want filled in. */
function unitPicture(request, unitBytes, noun, describe) {
  const units = new Map();
  for (const { address } of activeLanes(request)) {
    const unit = address - (address % unitBytes);
    units.set(unit, (units.get(unit) ?? new Set()).add(address - unit));
  }
  const starts = [...units.keys()].sort((a, b) => a - b);
  const pitch = (32 * STEP) / starts.length, width = Math.min(pitch - 6, 150), height = noun === "sector" ? 128 : 40;
  const middle = (index) => LEFT + (index + 0.5) * pitch - 1.5, byte = height / unitBytes;
  const state = request.cost > request.ideal ? "waste" : "good";
  const columns = starts.map((start, index) => {
    const x = middle(index) - width / 2, apart = index > 0 && start - starts[index - 1] > unitBytes;
    const labelled = index % Math.ceil(starts.length / 8) === 0;
    return svg("g", { class: `unit ${state}` },
      svg("title", {}, describe(start)),
      svg("rect", { x, y: TARGETS_Y, width, height }),
      [...units.get(start)].map((offset) => svg("rect", {
        class: "used", x, y: TARGETS_Y + offset * byte, width, height: Math.min(request.bytes_per_lane, unitBytes) * byte - 1,
      })),
      apart && svg("line", { x1: middle(index - 0.5), x2: middle(index - 0.5), y1: TARGETS_Y, y2: TARGETS_Y + height }),
      labelled && label(middle(index), TARGETS_Y + height + 18, `+${number(start - starts[0])} B`, { class: "faint" }));
  });
  const target = (address) => ({ x: middle(starts.indexOf(address - (address % unitBytes))), class: state });
  return picture(`32 lanes against the ${noun}s that they touch`, TARGETS_Y + height + 26,
    lanesAndWires(request, target, describe), rowLabel(TARGETS_Y + 16, noun), columns);
}

/** The picture of a request, with a headline above it and the hardware's rule below. */
function requestFigure(request, buffers) {
  const holder = (address) => buffers.find((buffer) => address >= buffer.address && address < buffer.address + buffer.bytes);
  const describe = (address) => {
    const buffer = holder(address);
    return buffer ? `byte ${number(address - buffer.address)} of ${buffer.name}` : `address 0x${address.toString(16)}`;
  };
  const lanes = activeLanes(request);
  let unit, drawing, rule;
  if (request.space === "shared") {
    [unit, drawing] = ["wavefront", bankPicture(request)];
    rule = "Word w lives in bank w mod 32. A bank serves one word in each pass, or wavefront, so the deepest stack sets the cost.";
    if (request.bytes_per_lane > 4) rule += " Lanes wider than a word are served in groups, which can take more passes.";
  } else if (request.space === "constant") {
    [unit, drawing] = ["request", unitPicture(request, request.bytes_per_lane, "entry", describe)];
    rule = "The constant cache serves one address at a time, to every lane that wants it.";
  } else {
    [unit, drawing] = ["sector", unitPicture(request, 32, "sector", describe)];
    rule = "Global memory moves in sectors of 32 bytes. Solid bytes were wanted; pale ones came along. A dashed line is a jump.";
  }
  const verb = { read: "read", write: "write", atomic: "update" }[request.access];
  const buffer = request.space !== "shared" && lanes.length > 0 && holder(lanes[0].address);
  const wasteful = request.cost > request.ideal;
  return html("figure", {},
    html("div", {},
      html("strong", { class: `verdict ${wasteful ? "waste" : "good"}` }, counted(request.cost, unit)),
      wasteful ? ` where ${request.ideal} would do.` : ", the least possible.",
      html("div", { class: "faint who" },
        `${counted(lanes.length, "lane")} of warp ${request.warp}, block (${request.block.join(", ")}), ${verb}${lanes.length === 1 ? "s" : ""} `,
        `${counted(request.bytes_per_lane, "byte")} each of `, buffer ? html("code", {}, buffer.name) : `${request.space} memory`, ".")),
    drawing,
    html("figcaption", { class: "faint" }, rule));
}
