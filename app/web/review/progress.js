// How far the review has come, and whether going on still pays.
import { h } from "../../report/dom.js";
import { number, percent } from "../../report/format.js";
import { meter } from "../../report/parts.js";

export function progressLine({ decided, to_review: left, expected_wrong: expected, found_wrong: found, worthwhile }) {
  const lately = found === null ? "" : ` The last decisions overruled the method on ${percent(found, 0)}.`;
  return [
    meter(decided / (decided + left), `${number(decided)} decided, ${number(left)} worth a look`),
    worthwhile
      ? h("span.muted", `About ${percent(expected, 0)} of the next labels are wrong.${lately}`)
      : h("span.tag.good", "Further review will find little: under 1 wrong label in 20"),
  ];
}
