// The report's map. Each view comes as a grey PNG whose levels index its colours and labels.
// Places are shares of the frame, across and down from its top left corner.
"use strict";

async function pixelsOf(address) {
  const image = new Image();
  await new Promise(resolve => Object.assign(image, { onload: resolve, src: address }));
  const { width, height } = image;
  const pen = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  pen.drawImage(image, 0, 0);
  return pen.getImageData(0, 0, width, height);
}

function coloured({ width, height, data }, colours) {
  const bytes = colours.flatMap(colour => [...colour.match(/\w\w/g).map(hex => parseInt(hex, 16)), 255]);
  const palette = new Uint32Array(Uint8Array.from([0, 0, 0, 0, ...bytes]).buffer);
  const picture = new ImageData(width, height);
  const cells = new Uint32Array(picture.data.buffer);
  for (let cell = 0; cell < cells.length; cell++) cells[cell] = palette[data[4 * cell]];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas.toDataURL();
}

function pixelAt({ width, height, data }, across, down) {
  const start = 4 * (Math.floor(down * height) * width + Math.floor(across * width));
  return { level: data[start], isOpaque: data[start + 3] > 0 };
}

function interpolated(values, share) {
  const place = Math.min(Math.max(share, 0), 0.999999) * (values.length - 1);
  const before = Math.floor(place);
  return values[before] + (place - before) * (values[before + 1] - values[before]);
}

async function startMap(root) {
  const one = selector => root.querySelector(selector);
  const all = selector => [...root.querySelectorAll(selector)];
  const { frame, views, dots } = JSON.parse(one("script").textContent);
  const figures = all(".view");
  await Promise.all(views.map(async (view, index) => {
    view.pixels = await pixelsOf(view.levels);
    view.picture = coloured(view.pixels, view.colours);
    view.veiled = view.veil && await pixelsOf(view.veil);
    // These still pictures are what is printed.
    figures[index].querySelector(".picture").setAttribute("href", view.picture);
    if (view.veil) figures[index].querySelector(".veil").setAttribute("href", view.veil);
  }));
  root.classList.add("live");

  const place = (across, down) => [-down * frame.shape, across];
  const sharesAt = ({ lat, lng }) => [lng, -lat / frame.shape];
  const bounds = L.latLngBounds(place(0, 0), place(1, 1));
  const map = L.map(one(".window"), {
    crs: L.CRS.Simple, zoomSnap: 0, maxZoom: 17, maxBounds: bounds.pad(0.5), preferCanvas: true,
    attributionControl: false, scrollWheelZoom: false, zoomAnimation: false,
  });
  const picture = L.imageOverlay(views[0].picture, bounds, { pane: "tilePane" }).addTo(map);
  const veil = L.imageOverlay(views[0].picture, bounds, { pane: "tilePane", zIndex: 2, className: "veil" });
  const marks = dots.map(({ radius, groups }) => L.layerGroup(groups.flatMap(({ colour, places }) =>
    places.map(shares => L.circleMarker(place(...shares), {
      radius, fillColor: colour, fillOpacity: 1, color: "#222", weight: radius / 4, interactive: false,
    })))));
  let view, pointer;

  function showValue() {
    const [across, down] = pointer ? sharesAt(pointer) : [-1, -1];
    if (Math.min(across, down) < 0 || Math.max(across, down) >= 1) {
      one(".value").textContent = "Point at the map, or tap it, for a value.";
      one(".place").textContent = "";
      return;
    }
    const [west, south, east, north] = frame.bounds;
    const where = [west + across * (east - west), north - down * (north - south)];
    const isVeiled = view.veiled && pixelAt(view.veiled, across, down).isOpaque;
    one(".value").textContent = view.labels[pixelAt(view.pixels, across, down).level - 1] ?? "No data";
    one(".place").textContent =
      `at ${where.map(value => value.toFixed(frame.decimals)).join(", ")}${isVeiled ? " (outside)" : ""}`;
  }

  function showChosen() {
    const chosen = Number(one("[name=view]:checked").value);
    const toggle = (layer, isOn) => isOn ? layer.addTo(map) : layer.remove();
    view = views[chosen];
    picture.setUrl(view.picture);
    if (view.veil) veil.setUrl(view.veil);
    one("[name=veil]").disabled = !view.veil;
    toggle(veil, view.veil && one("[name=veil]").checked);
    figures.forEach((figure, index) => figure.classList.toggle("chosen", index === chosen));
    all("[name=dots]").forEach((box, index) => {
      toggle(marks[index], box.checked);
      all(`[data-dots="${index}"]`).forEach(part => part.classList.toggle("off", !box.checked));
    });
    showValue();
  }

  // The bar is true from west to east at the middle of the window.
  function showScale() {
    const [across, down] = sharesAt(map.getCenter());
    const frameWidth = interpolated(frame.widths.map(row => interpolated(row, across)), down);
    const perPixel = frameWidth / map.options.crs.scale(map.getZoom());
    const power = 10 ** Math.floor(Math.log10(120 * perPixel));
    const length = power * [5, 2, 1].find(step => step * power <= 120 * perPixel);
    const [size, unit] = !frame.in_metres ? [1, "map units"] : length < 1000 ? [1, "m"] : [1000, "km"];
    one(".scale").style.width = `${length / perPixel}px`;
    one(".scale").textContent = `${Number((length / size).toPrecision(1))} ${unit}`;
  }

  function showWhole() {
    if (!map.getSize().x) return; // as while printing
    map.setMinZoom(0).fitBounds(bounds, { animate: false }).setMinZoom(map.getZoom());
    freeTheFinger();
  }

  // The page keeps the wheel until the map is clicked, and one finger until the map is zoomed.
  function freeTheFinger() {
    const isWhole = map.getZoom() <= map.getMinZoom();
    map.dragging[isWhole && matchMedia("(pointer: coarse)").matches ? "disable" : "enable"]();
  }
  map.on("click", () => map.scrollWheelZoom.enable());
  map.on("mouseout", () => map.scrollWheelZoom.disable());
  map.on("zoomend", freeTheFinger);
  map.on("mousemove click", event => { pointer = event.latlng; showValue(); });
  map.on("moveend", showScale);
  map.on("resize", showWhole);
  root.addEventListener("change", showChosen);
  one("button").addEventListener("click", showWhole);
  showWhole();
  showChosen();
}

startMap(document.querySelector(".atlas"));
