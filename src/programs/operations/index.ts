import * as Effect from "effect/Effect"
import { TracerEnabled } from "effect/References"
import * as Schema from "effect/Schema"
import { refuse } from "../../services/Errors.ts"
import { type Method, type Operation, operations } from "../../services/Operations.ts"
import type { Caller } from "../../services/Relay.ts"
import { explainSchemaError, strictly } from "../schemaErrors.ts"
import * as approvals from "./approvals.ts"
import * as controls from "./controls.ts"
import * as create from "./create.ts"
import * as directory from "./directory.ts"
import { type Handler, isOperator, type Program } from "./Handler.ts"
import * as history from "./history.ts"
import * as mail from "./mail.ts"
import * as membership from "./membership.ts"
import * as peerSend from "./peerSend.ts"
import * as status from "./status.ts"
import * as tasks from "./tasks.ts"

/** A program is found by the name that its module exports it under. */
const handlers: { readonly [M in Method]: Handler<M> } = {
  ...approvals,
  ...controls,
  ...history,
  ...tasks,
  ...create,
  ...directory,
  ...mail,
  ...membership,
  ...peerSend,
  ...status,
}

const routes = new Map(
  Object.entries<Operation>(operations).map(([method, operation]) => {
    const decode = Schema.decodeUnknownResult(operation.input, strictly)
    const handler = handlers[method as Method] as (caller: Caller, params: object) => Program<unknown>
    return [method, { operation, decode, handler, span: `relay.${method}` }]
  }),
)

/** The one door to every operation: permission, then validation, then its program. */
export const dispatch = (caller: Caller, method: string, params: unknown): Program<unknown> => {
  const route = routes.get(method)
  if (route === undefined) {
    const known = [...routes.keys()].join(", ")
    return Effect.fail(
      refuse("invalid_input", `There is no method ${JSON.stringify(method.slice(0, 80))}. Use one of: ${known}.`),
    )
  }
  if (route.operation.operatorOnly && !isOperator(caller)) {
    return Effect.fail(refuse("forbidden", `Only the operator may call ${method}. Ask the user to do it.`))
  }
  const decoded = route.decode(params === undefined ? {} : params)
  if (decoded._tag === "Failure")
    return Effect.fail(refuse("invalid_input", `Bad parameters for ${method}. ${explainSchemaError(decoded.failure)}`))
  const program = route.handler(caller, decoded.success)
  // Even a span that nobody records copies the context.
  return Effect.withFiber((fiber) =>
    fiber.getRef(TracerEnabled) ? Effect.withSpan(program, route.span, { captureStackTrace: false }) : program,
  )
}
