// JupyterLab tells a widget nothing when its tab is shown, so this looks.
function render({ model, el }) {
  el.style.position = "absolute";
  let was = false;
  const timer = setInterval(() => {
    const is = !document.hidden && el.checkVisibility?.();
    if (is && !was) model.send({});
    was = is;
  }, 200);
  return () => clearInterval(timer);
}

export default { render };
