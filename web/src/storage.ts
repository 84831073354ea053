// What the page remembers. A browser may refuse to store anything, and the game works without.

export function recall(key: string): string | undefined {
  try {
    return localStorage.getItem(`headwater.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: string): void {
  try {
    localStorage.setItem(`headwater.${key}`, value);
  } catch {
    // It then lasts as long as the page.
  }
}
