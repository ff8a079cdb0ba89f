// Node's `openai` package through the proxy. Only the base URL is new.
//
//   guardrail serve --upstream https://api.openai.com/v1
//   npm install openai && MODEL=gpt-4o node through_proxy.mjs
import OpenAI from "openai";

const client = new OpenAI({ baseURL: process.env.PROXY_URL ?? "http://127.0.0.1:8787/v1" });
const model = process.env.MODEL;
const task = "Write a Rust function that counts the words in a text.";
const messages = [{ role: "user", content: task }];

try {
  const { data, response } = await client.chat.completions
    .create({ model, messages })
    .withResponse();
  console.log(data.choices[0].message.content);
  console.log(response.headers.get("x-guardrail-verdict"));

  console.log(await client.chat.completions.stream({ model, messages }).finalContent());

  const stream = client.responses.stream({ model, input: task });
  stream.on("response.output_text.delta", (event) => process.stdout.write(event.delta));
  await stream.finalResponse();
} catch (error) {
  if (error.code !== "guardrail_blocked") throw error;
  console.log(`blocked: ${error.error.report.findings.map((finding) => finding.name)}`);
}
