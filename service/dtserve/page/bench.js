// One version on the workbench: its form, and the answer and path that follow the form.

import { showAnswer, showNoAnswer } from "./answer.js";
import { Refusal, call, modelPath } from "./api.js";
import { Counterfactuals } from "./counterfactuals.js";
import { byId } from "./dom.js";
import { Form } from "./form.js";
import { Model } from "./model.js";
import { Drawing } from "./tree.js";

export class Bench {
  #model;
  #form;
  #drawing;
  #counterfactuals;
  #busy = false;
  #stale = false;
  #closed = false;
  #edited = false;

  /** Takes the answers of GET /models/{name} and of its /tree and /verdicts. Ends `previous`. */
  constructor({ name, version, example, event, exposure }, file, verdicts, previous) {
    Object.assign(this, { name, version });
    const edit = (values = {}) => {
      this.#edited = true;
      this.#form.apply(values);
      this.#ask();
    };
    this.#model = new Model({ ...file, event, exposure }, verdicts);
    this.#form = new Form(file.features, () => edit());
    this.#drawing = new Drawing(this.#model);
    this.#counterfactuals = new Counterfactuals(this.#model, () => this.#ask(), edit);
    byId("reset").onclick = () => edit(example);
    this.#form.apply(example);
    if (previous) previous.#closed = true;
    // The same row under another version shows what that version changes.
    if (previous?.name === name && previous.#edited) edit(previous.#form.values);
    else this.#ask();
  }

  /** One request at a time, and then one more if the form has changed meanwhile. */
  async #ask() {
    this.#stale = true;
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#stale && !this.#closed) {
        this.#stale = false;
        await this.#explain();
      }
    } finally {
      this.#busy = false;
    }
  }

  async #explain() {
    const features = this.#form.values;
    // A pinned version keeps these rows out of the drift of live traffic.
    const query = { version: this.version, features, desired: this.#counterfactuals.desired };
    const answer = await call("POST", modelPath(this.name, "/explain"), query).catch((why) => why);
    if (this.#closed) return;
    if (answer instanceof Refusal) {
      this.#form.complain(answer.details);
      this.#drawing.light();
      showNoAnswer(answer.message);
    } else {
      this.#form.complain([]);
      this.#counterfactuals.show(answer, features);
      showAnswer(answer, this.#model);
      this.#drawing.light(answer);
    }
  }
}
