// The canvas: Leaflet on a plain plane. It draws the picture that it is given, and reports what the user does.
import { leaflet as L } from "nicegui-leaflet";

const DRAG = 5; // pixels that the pointer must move before a press is a drag
const point = (node) => L.latLng(-node.y, node.x);
const position = (at) => [Math.round(at.lng), Math.round(-at.lat)];
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

function element(classes, text = "") {
  return Object.assign(document.createElement("div"), { className: classes, textContent: text });
}

function loadColour(share) {
  return share >= 0.9 ? "#d55e00" : share >= 0.5 ? "#e69f00" : "#0072b2";
}

export default {
  template: `<div><div ref="plane" class="plane" :data-tool="tool"></div></div>`,
  props: { picture: Object, tool: String },

  mounted() {
    const options = { crs: L.CRS.Simple, minZoom: -6, maxZoom: 2, zoomSnap: 0, zoomDelta: 0.5 };
    const calm = { zoomAnimation: false, inertia: false, doubleClickZoom: false, attributionControl: false };
    this.map = L.map(this.$refs.plane, { ...options, ...calm, boxZoom: false, trackResize: false }).setView([0, 0], 0);
    this.nodes = new Map();
    this.edges = [];
    this.loads = null;
    this.rubber = L.polyline([], { className: "rubber", interactive: false }).addTo(this.map);
    this.map.on("click", (event) => this.clickedPlane(event));
    this.map.on("mousemove", (event) => this.from && this.rubber.setLatLngs([this.from.getLatLng(), event.latlng]));
    this.map.on("zoomend", () => this.declutter());
    this.map.on("dragstart zoomstart", () => (this.touched = true));
    this.resizes = new ResizeObserver(() => {
      // The list of errors comes and goes below, and must not move the picture under the pointer.
      const before = this.map.getSize();
      this.map.invalidateSize({ pan: false });
      const now = this.map.getSize();
      if (!this.touched && (now.x !== before.x || now.y > 1.5 * before.y || !this.allInView())) this.fit();
    });
    this.resizes.observe(this.$refs.plane);
    this.draw();
  },

  unmounted() {
    this.resizes.disconnect();
    this.map.remove();
  },

  watch: {
    picture(now, before) {
      if (JSON.stringify(now) !== JSON.stringify(before)) this.draw();
    },
    tool() {
      this.startLink(null);
      this.allowDragging();
    },
  },

  methods: {
    // A node's marker is kept from one picture to the next, so that a drag or a double click is never cut short.
    draw() {
      const wanted = new Set(this.picture.nodes.map((node) => node.id));
      for (const [id, marker] of this.nodes) {
        if (!wanted.has(id)) this.nodes.delete(id), marker.remove();
      }
      for (const node of this.picture.nodes) this.drawNode(node);
      for (const edge of this.edges) edge.layers.forEach((layer) => layer.remove());
      this.edges = this.picture.edges.map((edge) => this.drawEdge(edge));
      this.allowDragging();
      this.showLoads(this.loads);
      if (this.view !== this.picture.view || !(this.allInView() || this.touched)) this.fit();
      this.view = this.picture.view;
    },

    drawNode(node) {
      const marker = this.nodes.get(node.id) ?? this.newMarker(node);
      if (marker !== this.dragged) marker.setLatLng(point(node));
      const body = marker.getElement().firstChild;
      body.className = ["node", node.kind, ...node.marks].join(" ");
      body.querySelector(".label").textContent = node.label;
      body.querySelector(".detail").textContent = marker.detail = node.detail;
      marker.getElement().title = [node.label, node.detail].filter(Boolean).join(": ");
    },

    newMarker(node) {
      const body = element("node");
      body.append(element("shape"), element("label"), element("detail"));
      const icon = L.divIcon({ html: body, className: "anchor", iconSize: [0, 0] });
      const marker = L.marker(point(node), { icon, draggable: true, autoPanOnFocus: false }).addTo(this.map);
      body.dataset.node = marker.id = node.id;
      marker.on("click", () => this.tool !== "link" && this.$emit("picked", { node: node.id }));
      marker.on("keypress", (event) => event.originalEvent.key === "Enter" && this.$emit("picked", { node: node.id }));
      marker.on("dblclick", () => this.tool !== "link" && this.$emit("opened", node.id));
      marker.on("dragstart", () => (this.dragged = marker));
      marker.on("drag", () => this.edges.filter((edge) => edge.ends.includes(marker)).forEach((edge) => edge.follow()));
      marker.on("dragend", () => {
        this.dragged = null;
        this.$emit("moved", { node: node.id, at: position(marker.getLatLng()) });
      });
      L.DomEvent.on(body, "pointerdown", (event) => this.tool === "link" && this.pressed(marker, event));
      this.nodes.set(node.id, marker);
      return marker;
    },

    drawEdge(edge) {
      const ends = edge.ends.map((id) => this.nodes.get(id));
      const line = L.polyline([], { className: ["edge", ...edge.marks].join(" "), interactive: false });
      const target = L.polyline([], { weight: 14, opacity: 0, bubblingMouseEvents: false, className: "target" });
      const text = element(["edge-label", ...edge.marks].join(" "), edge.label);
      const icon = L.divIcon({ html: text, className: "anchor", iconSize: [0, 0] });
      const label = L.marker([0, 0], { icon, keyboard: false, zIndexOffset: -1e5 });
      const follow = () => {
        const [one, other] = ends.map((marker) => marker.getLatLng());
        [line, target].forEach((each) => each.setLatLngs([one, other]));
        label.setLatLng([one.lat + (other.lat - one.lat) * edge.along, one.lng + (other.lng - one.lng) * edge.along]);
        if (edge.marks.includes("arrow")) text.style.rotate = `${Math.atan2(one.lat - other.lat, other.lng - one.lng)}rad`;
      };
      follow();
      const layers = [line, target, label].map((layer) => layer.addTo(this.map));
      const picked = (event) => (this.tool === "select" ? this.$emit("picked", { edge: edge.id }) : this.clickedPlane(event));
      for (const layer of [target, label]) layer.on("click", picked);
      text.dataset.edge = edge.id;
      target.bindTooltip(element("", `${edge.id} ${edge.label}`), { sticky: true });
      return { ...edge, ends, line, text, layers, follow };
    },

    allowDragging() {
      for (const marker of this.nodes.values()) marker.dragging[this.tool === "link" ? "disable" : "enable"]();
    },

    clickedPlane(event) {
      if (this.tool === "link") this.justDragged || this.startLink(null);
      else if (this.tool === "select") this.$emit("picked", {});
      else if (event.originalEvent.detail < 2) this.$emit("placed", position(event.latlng));
    },

    // A link is drawn by a drag from one node to another, or by a click on each.
    pressed(marker, press) {
      if (this.from && this.from !== marker) return this.endLink(marker);
      this.startLink(marker);
      this.map.dragging.disable();
      const released = (release) => {
        this.map.dragging.enable();
        this.justDragged = true;
        setTimeout(() => (this.justDragged = false));
        if (Math.hypot(release.clientX - press.clientX, release.clientY - press.clientY) < DRAG) return;
        const under = document.elementFromPoint(release.clientX, release.clientY)?.closest("[data-node]");
        this.endLink(this.nodes.get(under?.dataset.node));
      };
      window.addEventListener("pointerup", released, { once: true });
    },

    startLink(marker) {
      this.from = marker;
      this.rubber.setLatLngs([]);
    },

    endLink(marker) {
      if (marker && marker !== this.from) this.$emit("linked", [this.from.id, marker.id]);
      this.startLink(null);
    },

    allInView() {
      return [...this.nodes.values()].every((marker) => this.map.getBounds().contains(marker.getLatLng()));
    },

    fit() {
      this.touched = false;
      if (!this.nodes.size || !this.map.getSize().x) return;
      const bounds = L.latLngBounds([...this.nodes.values()].map((marker) => marker.getLatLng()));
      this.map.fitBounds(bounds, { paddingTopLeft: [60, 20], paddingBottomRight: [50, 44], maxZoom: 0, animate: false });
      this.touched = false;
      this.declutter();
    },

    // Names shrink as the view widens, and never go. A link's label gives way until there is room for it.
    declutter() {
      const zoom = this.map.getZoom();
      this.$refs.plane.dataset.scale = zoom < -1.05 ? "far" : zoom < -0.55 ? "middle" : "near";
      const boxes = (elements) => elements.map((each) => each.getBoundingClientRect());
      const taken = boxes([...this.$refs.plane.querySelectorAll(".node > *")]);
      const edges = this.edges.filter((edge) => !edge.marks.includes("arrow"));
      boxes(edges.map((edge) => edge.text)).forEach((box, index) => {
        const fits = edges[index].marks.length || !taken.some((other) => overlap(box, other));
        edges[index].text.style.visibility = fits ? "" : "hidden";
        if (fits) taken.push(box);
      });
    },

    // Each load is a share and a few words. Without loads the picture's own words come back.
    showLoads(loads) {
      this.loads = loads;
      this.$refs.plane.toggleAttribute("data-loaded", Boolean(loads));
      for (const [id, marker] of this.nodes) {
        const [share, words] = loads?.nodes[id] ?? [0, marker.detail];
        const body = marker.getElement().firstChild;
        body.style.cssText = `--share: ${100 * share}%; --load: ${loadColour(share)}`;
        body.querySelector(".detail").textContent = words;
      }
      for (const edge of this.edges) {
        const [share, words] = loads?.edges[edge.id] ?? [0, edge.label];
        edge.line.getElement().style.cssText = share ? `stroke: ${loadColour(share)}; stroke-width: ${2 + 6 * share}` : "";
        edge.text.textContent = words;
      }
      this.declutter();
    },
  },
};
