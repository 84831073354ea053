/** A clock that the page and its worker share. */
export function seconds(): number {
  return (performance.timeOrigin + performance.now()) / 1000;
}

/** Adds up the time that some kind of work takes. */
export class Stopwatch {
  milliseconds = 0;
  runs = 0;

  time(work: () => void): void {
    const start = performance.now();
    work();
    this.milliseconds += performance.now() - start;
    this.runs += 1;
  }
}
