// Calls to our own server.

/** POST a JSON body, or GET without one. Resolves to the answer, or throws the server's message. */
export async function call(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body === undefined ? {} : post).catch(() => {
    throw new Error("The server does not answer. Is spanwright serve still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
