export class StapesError extends Error {
  override name = "StapesError";
}

export function refuse(message: string): never {
  throw new StapesError(message);
}

export function checkRange(name: string, value: unknown, low: number, high: number): number {
  if (typeof value === "number" && value >= low && value <= high) return value;
  const shown = typeof value === "string" ? `"${value}"` : value;
  return refuse(`${name} must be a number from ${low} to ${high}, not ${String(shown)}`);
}

export function checkWhole(name: string, value: unknown, low: number, high: number): number {
  const number = checkRange(name, value, low, high);
  return number % 1 ? refuse(`${name} must be a whole number, not ${number}`) : number;
}
