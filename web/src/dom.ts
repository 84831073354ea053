// The page's elements. Text goes in only as text, never as markup.

export function byId(id: string): HTMLElement;
export function byId<T extends HTMLElement>(id: string, type: new () => T): T;
export function byId(id: string, type = HTMLElement): HTMLElement {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`The page has no #${id}.`);
  return element;
}

export function make(tag: string, ...children: (string | Node)[]): HTMLElement {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** A player's words. Right-to-left ones then cannot reorder their neighbours. */
export function isolated(text: string): HTMLElement {
  return make("bdi", text);
}

/** Leaves an unchanged text alone, which spares the browser a layout. */
export function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Adds a line to a list that keeps the newest `most`. */
export function addLine(list: HTMLElement, line: HTMLElement, most: number): void {
  list.append(line);
  while (list.childElementCount > most) list.firstElementChild?.remove();
}

/** Returns a function that shows an otherwise transparent element, and fades it out. */
export function flasher(element: HTMLElement, milliseconds: number): () => void {
  const animation = new Animation(
    new KeyframeEffect(element, { opacity: [1, 1, 0] }, milliseconds),
  );
  return () => {
    animation.currentTime = 0;
    animation.play();
  };
}

export function context2d(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The browser cannot draw.");
  return context;
}
