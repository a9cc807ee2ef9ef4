// Requests to the server. Any failure is an error whose message is written for the user.

const SECONDS = 60; // the longest wait for an answer

async function ask(path, field, options) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), SECONDS * 1000);
  let response, body;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.any([options.signal, late.signal]) });
    body = await response.text();
  } catch {
    throw new Error(late.signal.aborted
      ? `The server did not answer within ${SECONDS} seconds.`
      : "The server cannot be reached. Is “arcspan serve” still running?");
  } finally {
    clearTimeout(timer);
  }
  const answer = decode(body);
  if (!response.ok) throw new Error(refusal(response, answer?.detail));
  if (!answer?.[field]) throw new Error("The server's answer cannot be read.");
  return answer;
}

// A proxy in front of the server may answer in HTML.
function decode(body) {
  try {
    return JSON.parse(body);
  } catch {
    return null;
  }
}

function refusal({ status, statusText }, detail) {
  const answered = `The server answered ${status} ${statusText}`.trim();
  if (typeof detail !== "string") return `${answered}.`;
  return status === 400 ? `${detail.replace(/./, (first) => first.toUpperCase())}.` : `${answered}: ${detail}.`;
}

// The ids of the models; the first is the default.
export async function listModels(signal) {
  const answer = await ask("models", "models", { signal });
  return [...new Set([answer.default_model, ...Object.keys(answer.models)])];
}

export function draw(state, signal) {
  const body = JSON.stringify(state, (_, value) => value.toWellFormed?.() ?? value);
  return ask("draw", "sentences", { method: "POST", body, signal });
}
