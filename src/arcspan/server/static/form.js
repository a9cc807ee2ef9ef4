// The form's fields: reading them, filling them, and the list of models.

import { byId, element } from "./dom.js";

const [text, pattern, model, enhanced] = ["text", "pattern", "model", "enhanced"].map(byId);
const SAMPLES = {
  en: text.defaultValue,
  da: "Maria Costa vil besøge den gård, som vi så i Peru.",
  ja: "マリアはペルーで見た農場を訪ねたいと思っている。",
  ko: "마리아는 우리가 페루에서 본 농장을 방문하고 싶어 한다.",
  pt: "Maria Costa quer visitar a fazenda que vimos no Peru.",
  sv: "Maria Costa vill besöka gården som vi såg i Peru.",
  tr: "Maria Costa, Peru'da gördüğümüz çiftliği ziyaret etmek istiyor.",
  zh: "玛丽亚想参观我们在秘鲁看到的农场。",
};
let textIsGiven = false;

const option = (id) => element("option", { value: id }, id);

export const read = () => ({ text: text.value, pattern: pattern.value, model: model.value, enhanced: enhanced.checked });

// The model is the only choice until `offerModels` is called.
export function fill(state) {
  textIsGiven = state.text !== null;
  text.value = state.text ?? text.defaultValue;
  pattern.value = state.pattern;
  model.replaceChildren(option(state.model));
  enhanced.checked = state.enhanced;
}

// The chosen model stays if it is among these; otherwise the first is chosen.
export function offerModels(ids) {
  const chosen = model.value;
  model.replaceChildren(...ids.map(option));
  if (ids.includes(chosen)) model.value = chosen;
  if (!textIsGiven) chooseSample();
}

// A sample that the user has not edited follows the model's language.
export function chooseSample() {
  const code = model.value.split("-")[0];
  if (Object.hasOwn(SAMPLES, code) && Object.values(SAMPLES).includes(text.value)) text.value = SAMPLES[code];
}
