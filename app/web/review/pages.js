// Which page of a job's images is in view, and the ways to another. The URL follows.
import { get, post, withQuery } from "../api.js";
import { record } from "../router.js";
import { selectionOf } from "./filters.js";
import { claimUrl } from "./live.js";
import { settled } from "./outbox.js";

export const PAGE = 60;

export class Pages {
  /** The filters, and the rank `after` which the page begins. Unlike an offset, no decision moves that. */
  place = {};
  items = [];
  offset = 0;
  total = 0;
  hasMore = false;
  withOthers = 0;
  loading = false;
  #latest;

  /** `busy(loading)` is called around each wait, and `loaded(options)` with a new page in place. */
  constructor({ path, signal }, { busy, loaded }) {
    Object.assign(this, { path, signal, busy, loaded });
  }

  /** How many images match, once the server has all the decisions made so far. */
  async count(selection) {
    await settled();
    return (await get(`${this.path}/review`, { ...selection, limit: 1 }, this.signal)).total;
  }

  #wait(loading) {
    this.loading = loading;
    this.busy(loading);
  }

  /** Of several loads under way, the last wins. With `replace`, Back passes over this one. */
  async load(place, options = {}) {
    const ticket = Symbol();
    this.#latest = ticket;
    this.#wait(true);
    try {
      await settled();
      const url = withQuery(claimUrl(this.path), { ...place, limit: PAGE });
      const { items, offset, total, more, with_others: withOthers } = await post(url, null, { signal: this.signal });
      if (ticket !== this.#latest) return;
      if (!items.length && (place.after ?? place.before ?? null) !== null)
        return await this.load(selectionOf(place), options);
      const after = place.before ? (offset ? items[0].rank - 1 : null) : place.after;
      Object.assign(this, { items, offset, total, withOthers, hasMore: more > 0 });
      this.place = { ...selectionOf(place), after };
      record(this.place, options.replace);
      this.loaded(options);
    } finally {
      if (ticket === this.#latest) this.#wait(false);
    }
  }

  next() {
    if (!this.loading && this.hasMore) this.load({ ...selectionOf(this.place), after: this.items.at(-1).rank });
  }

  previous(options) {
    if (this.loading || !this.offset) return;
    this.load({ ...selectionOf(this.place), before: this.offset > PAGE ? this.items[0].rank : null }, options);
  }
}
