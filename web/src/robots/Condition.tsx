/** What is wrong with a robot, in words and on a drawing of its arm. */

import { Anchor, Button, Progress, Stack, Text, UnstyledButton } from "@mantine/core";
import { Link } from "react-router";

import { CAUSES } from "../alarms/words";
import { api, type Schemas } from "../api";
import { Days, Figure, freshness } from "../fleet/figures";
import { lookOfRobot, type Health } from "../fleet/fleet";
import { useCan } from "../shell/session";
import { useChoices } from "../ui/address";
import { Ago } from "../ui/Ago";
import { splitChannel } from "../ui/chart/signals";
import { formatDuration, inWords } from "../ui/format";
import { Facts, Panel } from "../ui/Page";
import { lookOf, Status, STATUSES } from "../ui/Status";
import { ArmDrawing, type JointLook } from "./ArmDrawing";
import classes from "./Robot.module.css";
import { useStreams } from "./streams";

export function Reasons({ health }: { health: Health }) {
  const reasons = health.reasons.filter(({ code }) => code !== "provisional");
  if (!reasons.length) return null;
  return (
    <Stack gap={6} component="section" aria-label="Reasons">
      {reasons.map(({ status, code, text, alarm, finding }) => {
        const look = lookOf(status, code);
        const to = alarm !== null ? `/alarms/${alarm}` : finding && `/findings/${finding}`;
        return (
          <div key={`${code} ${to}`} className={classes.reason} data-tone={look.tone}>
            <p>{text}</p>
            {code === "learning" && <Progress value={100 * (health.progress ?? 0)} w={200} aria-label="Learning" />}
            {to && (
              <Button component={Link} to={to} size="xs" variant="default">
                {alarm !== null ? "Open the alarm" : "See the evidence"}
              </Button>
            )}
          </div>
        );
      })}
    </Stack>
  );
}

const FIT = { yes: "Yes", no: "No", unknown: "Not known" };

export function Condition({ robot, health }: { robot: Schemas["RobotDetail"]; health: Health }) {
  const [choices, choose] = useChoices();
  const channels = useStreams(robot.name).data?.items.flatMap((stream) =>
    stream.name === "controller" ? stream.channels : [],
  );
  const described = robot.arm?.joints.filter(({ driven }) => driven !== false).length;
  const total = described ?? Math.max(0, ...(channels ?? []).map(({ name }) => splitChannel(name).joint ?? 0));
  const joints = Array.from({ length: total }, (_, index) => lookOfJoint(health, index + 1));
  const payload = health.reasons.find(({ code }) => code === "payload");
  return (
    <Stack>
      {total > 0 && (
        <Panel title="Joints" flush>
          <ArmDrawing joints={joints} tool={payload ? STATUSES[payload.status].tone : "grey"} />
          {joints.map((look, index) => {
            const chosen = choices.get("joint") === String(index + 1);
            return (
              <UnstyledButton
                key={index}
                className={classes.joint}
                aria-pressed={chosen}
                title="Plot this joint alone"
                onClick={() =>
                  choose({ joint: chosen ? null : index + 1, tab: choices.get("tab") === "wear" ? "wear" : null })
                }
              >
                Joint {index + 1} <Status look={look} />
              </UnstyledButton>
            );
          })}
        </Panel>
      )}
      <Panel title="Condition">
        <Facts
          facts={{
            Health: <Figure robot={health} />,
            "14 days": (
              <span data-tone={lookOfRobot(health).tone}>
                <Days days={health.days} />
              </span>
            ),
            "Fit to run": <span title="Advice for planning, never a safety function">{FIT[health.fit]}</span>,
            "Status began": health.since && <Ago at={health.since} />,
            Data: freshness(health),
          }}
        />
      </Panel>
      <Baseline robot={robot.name} />
    </Stack>
  );
}

/** A joint that no reason names is normal only if the robot is being scored. */
function lookOfJoint(health: Health, joint: number): JointLook {
  const reason = health.reasons.find((one) => one.joint === joint && (one.status !== "normal" || one.code === "watch"));
  const known = health.activity === "scoring" || (health.activity === "idle" && health.health !== null);
  if (!reason) return { ...STATUSES[known ? "normal" : "unknown"], known };
  const label = reason.code === "watch" ? "Being watched" : CAUSES[reason.code as keyof typeof CAUSES];
  return { ...STATUSES[reason.status], label, known: true };
}

function Baseline({ robot }: { robot: string }) {
  const models = api.useQuery("get", "/models", { params: { query: { robot, active: true } } }).data?.items;
  const open = { params: { query: { robot, state: "open" as const, limit: 1 } } };
  const proposed = api.useQuery("get", "/proposals", open).data?.items.length;
  const confirm = api.useMutation("post", "/models/{id}/confirm");
  const may = useCan("technician");
  if (!models) return null;
  const all = (
    <Anchor component={Link} to={`/models?robot=${robot}`} size="xs" underline="always">
      All baselines
    </Anchor>
  );
  return (
    <Panel title="Baseline" actions={all}>
      <Stack gap="sm" fz="sm">
        {!models.length && <Text inherit>It has none yet, so no fault can be found.</Text>}
        {Boolean(proposed) && (
          <Anchor component={Link} to={`/models?robot=${robot}`} fw={600} c="inherit" underline="always" inherit>
            A better baseline is proposed: see its back-test
          </Anchor>
        )}
        {models.map((model) => {
          const blind = Object.entries(model.reveals).filter(([, why]) => why);
          return (
            <Stack key={model.id} gap={6} align="start">
              <Text inherit>
                <b>{model.workflow}</b>, version {model.version}, from {formatDuration(model.seconds)} of data.{" "}
                {model.provisional ? "Provisional" : "Confirmed"}. {model.shortcomings.join(" ")}
              </Text>
              {blind.length > 0 && (
                <details>
                  <summary>Cannot reveal: {blind.map(([cause]) => cause).join(", ")}</summary>
                  {blind.map(([cause, why]) => (
                    <Text key={cause} size="xs" c="dimmed" mt={4}>
                      {inWords(cause)}: {why}
                    </Text>
                  ))}
                </details>
              )}
              {may && !model.confirmed_by && (
                <Button
                  size="xs"
                  variant="default"
                  onClick={() => confirm.mutate({ params: { path: { id: model.id } } })}
                >
                  Confirm that it was healthy then
                </Button>
              )}
            </Stack>
          );
        })}
      </Stack>
    </Panel>
  );
}
