import { request } from "node:http"

/** The HTTP status of a `status` call. Unlike `fetch`, this may set Host. */
export const statusOfCall = (url: URL, token: string, headers: Record<string, string> = {}) =>
  new Promise<number | undefined>((resolve, reject) => {
    request(url, { method: "POST", headers: { authorization: `Bearer ${token}`, ...headers } }, (response) =>
      resolve(response.resume().statusCode),
    )
      .on("error", reject)
      .end('{"method":"status"}')
  })
