// Rounding that keeps different values apart.

const MOST_EXTRA_DECIMALS = 6; // What differs only beyond these is the noise of floating point.

const fixed = (value, decimals) => value.toLocaleString("en", { maximumFractionDigits: Math.min(decimals, 100), signDisplay: "negative" });

/** The decimals that show `digits` significant digits of `size`. */
export const decimalsFor = (size, digits) => (size ? Math.max(0, digits - 1 - Math.floor(Math.log10(Math.abs(size)))) : 0);

function decimalsApart(values, least) {
  const countAt = (decimals) => new Set(values.map((each) => fixed(each, decimals))).size;
  let decimals = least;
  while (countAt(decimals) < countAt(least + MOST_EXTRA_DECIMALS)) decimals++;
  return decimals;
}

/** Writes numbers such as `values`, the first to four digits and finely enough for a target that spans `span`. */
export function numberWriter(values, span) {
  const decimals = decimalsApart(values, Math.max(decimalsFor(values[0], 4), decimalsFor(span, 4)));
  return (value) => fixed(value, decimals);
}

/** Writes shares so that those in `shares` differ. It never rounds some to none, or most to all. */
export function percentWriter(shares) {
  const decimals = decimalsApart(shares.map((each) => 100 * each), 1);
  const step = 10 ** -decimals;
  return (share) => {
    if (share > 0 && 100 * share < step) return `<${fixed(step, decimals)}%`;
    return share < 1 && 100 * share > 100 - step ? `>${fixed(100 - step, decimals)}%` : `${fixed(100 * share, decimals)}%`;
  };
}
