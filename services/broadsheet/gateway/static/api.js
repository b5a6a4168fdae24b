// Calls the gateway. Calls take turns, so a page is never ranked before the click or edit that came before it,
// and no event is under way during an erasure.

let turn = Promise.resolve();

/** Out of turn, for what changes nothing or cannot wait. */
export async function request(method, path, body) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: body ? { "content-type": "application/json" } : {},
    body: body && JSON.stringify(body),
    keepalive: path === "events", // it outlives a click that leaves the page
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const fault = await response.json().catch(() => ({ message: `status ${response.status}` }));
  throw Object.assign(new Error(fault.message), { status: response.status });
}

export function call(method, path, body) {
  return after(request.bind(null, method, path, body));
}

/** Runs `task` once the calls before it have ended, and holds back those that follow. */
export function after(task) {
  const outcome = turn.then(task);
  turn = outcome.catch(() => {});
  return outcome;
}

export const edit = (change) => call("PATCH", "profile", change);
