// A file that is too large never leaves the page, since sending it would cut the kernel off.
function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-button",
    textContent: model.get("description"),
    onclick: () => input.click(),
  });
  input.onchange = async () => {
    const files = [...input.files];
    const fits = files.reduce((sum, file) => sum + file.size, 0) <= model.get("most_bytes");
    const contents = fits ? await Promise.all(files.map((file) => file.arrayBuffer())) : [];
    const about = files.map(({ name, lastModified }) => ({ name, lastModified }));
    model.send({ files: about }, undefined, contents);
    input.value = "";
  };
  el.append(button);
}

export default { render };
