// A JupyterLab extension small enough to need no build. It runs a notebook as it opens, but only
// if its cells are exactly those of a shipped one, which spend nothing and change nothing.
(() => {
  const config = JSON.parse(document.getElementById("jupyter-config-data").textContent);
  const shipped = new Set(config.dreamlabNotebooks.map((sources) => JSON.stringify(sources)));
  const seen = new WeakSet();
  const watched = new WeakSet();

  // Running the last cell adds an empty one.
  function isShipped(panel) {
    const sources = [...panel.model.cells].map((cell) => cell.sharedModel.getSource());
    return shipped.has(JSON.stringify(sources.filter((source) => source.trim())));
  }

  // A restart takes the widgets with it.
  function runAfterRestarts(app, panel) {
    if (watched.has(panel)) return;
    watched.add(panel);
    let restarted = false;
    panel.sessionContext.statusChanged.connect((_, status) => {
      if (status.endsWith("restarting")) restarted = true;
      if (!restarted || status !== "idle") return;
      restarted = false;
      seen.delete(panel);
      runIfShipped(app, panel);
    });
  }

  // Where their kernel is gone, JupyterLab only says "model not found".
  function explainLostPanels(app, panel) {
    const sources = [...panel.model.cells].map((cell) => cell.sharedModel.getSource());
    if (!sources.some((source) => /widgets\.\w+Panel\(/.test(source))) return;
    const runAll = () => {
      app.shell.activateById(panel.id);
      setTimeout(() => app.commands.execute("notebook:run-all-cells"), 100);
    };
    app.commands.execute("apputils:notify", {
      message: `${panel.title.label} has changed cells, so its panels wait until you run it.`,
      type: "info",
      options: { autoClose: false, actions: [{ label: "Run all cells", callback: runAll }] },
    });
  }

  async function runIfShipped(app, panel) {
    if (!panel?.model?.cells || seen.has(panel)) return;
    seen.add(panel);
    await panel.context.ready;
    await panel.sessionContext.ready;
    runAfterRestarts(app, panel);
    if (app.shell.currentWidget !== panel) return seen.delete(panel);
    // After a reload the widgets of the running kernel are still there, with whatever was typed.
    const kernel = panel.sessionContext.session?.kernel;
    const comms = await kernel?.requestCommInfo({ target_name: "jupyter.widget" });
    const ran = [...panel.model.cells].some((cell) => cell.outputs?.length);
    if (!comms || (ran && Object.keys(comms.content.comms).length)) return;
    if (!isShipped(panel)) return explainLostPanels(app, panel);
    if (app.shell.currentWidget !== panel) return seen.delete(panel);
    const running = app.commands.execute("notebook:run-all-cells");
    // Run All heads for the last cell, and a newcomer should start at the first.
    panel.content.activeCellIndex = 0;
    setTimeout(() => panel.content.scrollToItem(0, "start"), 200);
    // A reload finds the widgets again only if the file names them.
    await running;
    if (!panel.isDisposed && isShipped(panel)) await panel.context.save();
  }

  const plugin = {
    id: "dreamlab-autorun:plugin",
    autoStart: true,
    activate(app) {
      app.restored.then(async () => {
        // The notebooks link to one another, and the panels need the width.
        if ((await app.shell.restored).fresh) app.shell.collapseLeft();
        app.shell.currentChanged.connect(() => runIfShipped(app, app.shell.currentWidget));
        runIfShipped(app, app.shell.currentWidget);
      });
    },
  };

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["dreamlab-autorun"] = {
    init: async () => {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
