import {
  IconCircleCheck,
  IconHelpCircle,
  IconProgress,
  IconSettingsFilled,
  IconTrendingDown,
} from "@tabler/icons-react";

import type { Schemas } from "../api";
import { count } from "../ui/format";
import type { Look } from "../ui/Status";

export const STATES: Record<Schemas["JointWear"]["state"], Look> = {
  unconfirmed: { label: "Not counted yet", tone: "grey", Icon: IconHelpCircle },
  measuring: { label: "Measuring", tone: "grey", Icon: IconProgress },
  steady: { label: "Steady", tone: "grey", Icon: IconCircleCheck },
  wearing: { label: "Wearing", tone: "grey", Icon: IconTrendingDown },
  near_limit: { label: "Near its limit", tone: "blue", Icon: IconSettingsFilled },
  at_limit: { label: "At its limit", tone: "blue", Icon: IconSettingsFilled },
};

export const MEASURES = { friction: "%", backlash: "rad", vibration: "%" };
export type Measure = keyof typeof MEASURES;

/** "34 days (21 to 60)" */
export function timeLeft(forecast: Schemas["Forecast"] | null): string {
  if (!forecast) return "";
  const { days_left: left, earliest_days: earliest, latest_days: latest } = forecast;
  return `${count(Math.round(left), "day")} (${Math.round(earliest)} ${latest === null ? "or more" : `to ${Math.round(latest)}`})`;
}

/** "Friction 18% above theirs; their index is 96% (3 robots)" */
export function compared({ robots, index, friction_ratio: ratio }: Schemas["LikeRobots"]): string {
  const more = Math.round(100 * ((ratio ?? 1) - 1));
  const facts = [
    ratio !== null && `Friction ${more ? `${Math.abs(more)}% ${more > 0 ? "above" : "below"}` : "like"} theirs`,
    index !== null && `${ratio === null ? "Their" : "their"} index is ${Math.round(index)}%`,
  ].filter(Boolean);
  return facts.length ? `${facts.join("; ")} (${count(robots, "robot")})` : "";
}

type Standing = Pick<Schemas["JointWear"], "state" | "forecast" | "index">;

const daysLeft = ({ state, forecast }: Standing) => (state === "at_limit" ? 0 : (forecast?.days_left ?? 1e6));

export const soonestFirst = (a: Standing, b: Standing) =>
  daysLeft(a) - daysLeft(b) || (a.index ?? 101) - (b.index ?? 101);
