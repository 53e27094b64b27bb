// Make each box that has more of the tree below it a link.

document.addEventListener("loaded", () => {
  const drawing = document.getElementById("drawing");
  const picture = drawing.querySelector("svg");
  picture.role = "group"; // An image would hide its links from a screen reader.
  for (const node of drawing.dataset.deeper.split(" ").filter(Boolean)) {
    const box = picture.querySelector(`[data-node="${node}"]`);
    const link = document.createElementNS(picture.namespaceURI, "a");
    const query = new URLSearchParams(location.search);
    query.set("node", node);
    link.setAttribute("href", `?${query}`);
    box.replaceWith(link);
    link.append(box);
  }
});
