// Figures as words.

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export const number = (value) => WHOLE.format(value);
export const compact = (value) => COMPACT.format(value);
export const percent = (share, digits = 1) => `${(share * 100).toFixed(digits)}%`;
export const percentRange = ([low, high]) => `${percent(low)} to ${percent(high)}`;
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const sentence = (key) => key.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** A word's forms. `count(2, "test")` gives "2 test boxes". */
export function noun(one, many = `${one}s`) {
  const count = (size, adjective) =>
    counted(size, ...[one, many].map((word) => (adjective ? `${adjective} ${word}` : word)));
  return { one, many, One: sentence(one), Many: sentence(many), count };
}

/** A probability, which rounding never turns into a certainty. */
export const chance = (share) => (share >= 0.995 ? ">99%" : percent(share, 0));

export function duration(seconds) {
  if (seconds < 59.5) return `${Math.max(1, Math.round(seconds))} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, count)) / 3));
  return `${(count / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
