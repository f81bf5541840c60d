import type { Member } from "../services/Member.ts"
import type { Message } from "../services/Message.ts"
import { oneLine, table } from "./table.ts"

// The tables that the command line and DSH's /relay command share.

export const memberTable = (members: ReadonlyArray<Member>): string =>
  table(
    members.map((member) => ({
      id: member.self ? `${member.id} (you)` : member.id,
      alias: member.alias === member.id ? "" : member.alias,
      presence: [member.presence, member.paused && "paused", member.policy].filter(Boolean).join(", "),
      delivery: member.delivery,
      machine: member.machine,
      title: oneLine(member.title ?? ""),
      directory: member.cwd,
    })),
    "No members.",
  )

export const messageTable = (messages: ReadonlyArray<Message>): string =>
  table(
    messages.map((message) => ({
      id: message.id,
      sent: message.createdAt.replace(/\.\d+/, ""),
      from: message.from,
      to: message.to,
      kind: message.kind,
      state: message.held ? `held: ${message.held}` : message.state,
      text: oneLine(message.body),
      "waits because": message.waitingFor,
    })),
    "No messages.",
  )
