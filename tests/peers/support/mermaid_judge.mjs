// Reads a JSON array of flowcharts on standard input, and prints what Mermaid makes of each:
// {error} or {nodes, edges, subgraphs}.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const requirePeer = createRequire(`${process.env.SKFLOW_PEERS_DIR}/npm/`);

// Mermaid looks for a DOM while it is being imported.
const { window } = new (requirePeer("jsdom").JSDOM)();
Object.assign(globalThis, { window, document: window.document });
const { default: mermaid } = await import(requirePeer.resolve("mermaid"));
const { maxTextSize } = mermaid.mermaidAPI.defaultConfig;

// A label is HTML, in which the parser has swapped each `#name;` for a placeholder.
function visibleText(label) {
  const element = window.document.createElement("div");
  element.innerHTML = label.replaceAll("ﬂ°°", "&#").replaceAll("ﬂ°", "&").replaceAll("¶ß", ";");
  element.querySelectorAll("br").forEach((lineBreak) => lineBreak.replaceWith("\n"));
  return element.textContent;
}

async function parseError(source) {
  // Mermaid applies this limit only when it renders.
  if (source.length > maxTextSize) {
    return `${source.length} characters, over Mermaid's limit of ${maxTextSize}`;
  }
  try {
    const { diagramType } = await mermaid.parse(source);
    return diagramType.startsWith("flowchart") ? null : `a ${diagramType}, not a flowchart`;
  } catch (error) {
    return String(error);
  }
}

async function describe(source) {
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(source);
  return {
    nodes: [...db.getVertices().values()].map(({ id, text, classes }) => ({
      id,
      label: visibleText(text),
      classes,
    })),
    edges: db.getEdges().map(({ start, end, text }) => ({ start, end, label: visibleText(text) })),
    subgraphs: db.getSubGraphs().map(({ id, title, nodes }) => ({
      id,
      label: visibleText(title),
      members: nodes,
    })),
  };
}

const verdicts = [];
for (const source of await json(process.stdin)) {
  const error = await parseError(source);
  verdicts.push(error === null ? await describe(source) : { error });
}
console.log(JSON.stringify(verdicts));
