// Calls every route through the types that openapi-typescript makes of the OpenAPI file.
import createClient from "openapi-fetch";
import type { paths } from "./memgate.mjs";

function same<T>(got: T, want: T): void {
  if (JSON.stringify(got) !== JSON.stringify(want)) throw new Error(`got ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
}

export async function run(baseUrl: string, collection: string): Promise<void> {
  const api = createClient<paths>({ baseUrl, headers: { Authorization: "Bearer app" } });
  const header = { "Memgate-Author": "alice", "Memgate-Scope": "user=alice", "Memgate-Conversation": "1" };
  const params = { path: { collection }, header };

  await api.POST("/v1/collections/{collection}/put", { params, body: { records: [{ id: "page", text: "a page", trust: "external" }] } });
  const found = await api.POST("/v1/collections/{collection}/search", { params, body: { text: "page" } });
  const sources = found.data?.hits.map((hit) => ({ id: hit.id, version: hit.provenance.version }));
  await api.POST("/v1/collections/{collection}/put", { params, body: { records: [{ id: "summary", text: "a summary", sources }] } });
  await api.POST("/v1/collections/{collection}/update", { params, body: { id: "summary", metadata: { year: 2026 } } });
  same((await api.POST("/v1/collections/{collection}/count", { params, body: { where: { year: 2026 } } })).data?.count, 1);
  same((await api.POST("/v1/collections/{collection}/get", { params, body: { ids: ["summary"] } })).data?.hits[0]?.trust, "external");
  same((await api.POST("/v1/collections/{collection}/delete", { params, body: { ids: ["page"] } })).data?.deleted, 1);
  same((await api.POST("/v1/collections/{collection}/page", { params, body: {} })).data?.hits.length, 1);

  await api.POST("/v1/collections/{collection}/observe", { params, body: { trust: "untrusted" } });
  const asked = await api.GET("/v1/collections/{collection}/trust", { params: { ...params, query: { at_least: "trusted" } } });
  same([asked.data?.trust, asked.data?.enough], ["untrusted", false]);

  // @ts-expect-error The file lists the levels.
  const refused = await api.POST("/v1/collections/{collection}/count", { params, body: { min_trust: "high" } });
  same(refused.error?.status, 400);
}
