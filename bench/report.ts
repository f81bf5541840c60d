import { availableParallelism, cpus, release, totalmem, type } from "node:os"
import type { Figure } from "./figure.ts"

const HEADER = ["Figure", "Relay", "Baseline", "Ratio", "Target", "Met"]

export const amount = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 })

function cellsOf(figure: Figure): string[] {
  if ("notMeasured" in figure) return [figure.name, "-", "-", "-", "-", `not measured: ${figure.notMeasured}`]
  if ("limit" in figure) {
    const { name, unit, relay, limit } = figure
    return [name, `${amount.format(relay)} ${unit}`, "-", "-", `<= ${limit}`, relay <= limit ? "yes" : "NO"]
  }
  const { name, unit, relay, baseline, target } = figure
  const ratio = relay / baseline
  const cells = [name, `${amount.format(relay)} ${unit}`, `${amount.format(baseline)} ${unit}`, `${ratio.toFixed(2)}x`]
  if (target === undefined) return [...cells, "-", "-"]
  const met = "atLeast" in target ? ratio >= target.atLeast : ratio <= target.atMost
  return [...cells, "atLeast" in target ? `>= ${target.atLeast}x` : `<= ${target.atMost}x`, met ? "yes" : "NO"]
}

export function machine(): string {
  const processor = `${availableParallelism()} cores of ${cpus()[0]?.model.trim() ?? "an unknown processor"}`
  const memory = `${(totalmem() / 2 ** 30).toFixed(1)} GiB`
  return `Node ${process.version}, ${type()} ${release()} ${process.arch}, ${processor}, ${memory}`
}

/** A Markdown table, padded so that it also reads in a terminal. */
export function table(header: string[], body: string[][]): string {
  const widths = header.map((title, column) => Math.max(title.length, ...body.map((cells) => cells[column]!.length)))
  const line = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`
  return [header, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n")
}

export const report = (figures: readonly Figure[]): string => table(HEADER, figures.map(cellsOf))
