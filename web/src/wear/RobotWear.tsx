import { Anchor, Button, Stack, Table } from "@mantine/core";

import { api, type Schemas } from "../api";
import { useCan } from "../shell/session";
import { useChoices } from "../ui/address";
import { openDialog } from "../ui/dialogs";
import { formatValue } from "../ui/format";
import { Panel } from "../ui/Page";
import { Rows } from "../ui/Rows";
import { Empty, Loaded } from "../ui/states";
import { Status } from "../ui/Status";
import { Limits } from "./Limits";
import { Trend } from "./Trend";
import { compared, soonestFirst, STATES, timeLeft } from "./words";

type Wear = Schemas["RobotWear"];

export function RobotWear({ robot }: { robot: string }) {
  const query = api.useQuery("get", "/robots/{name}/wear", { params: { path: { name: robot } } });
  return <Loaded query={query}>{(wear) => <Joints wear={wear} />}</Loaded>;
}

function Joints({ wear }: { wear: Wear }) {
  const [choices, choose] = useChoices();
  const { robot, joints, limits } = wear;
  const shown = joints.find(({ joint }) => String(joint) === choices.get("joint")) ?? joints.toSorted(soonestFirst)[0];
  const change = useCan("engineer") && (
    <Button
      size="xs"
      variant="default"
      onClick={() =>
        openDialog(`Service limits of ${robot}`, <Limits robot={robot} joints={joints.length} limits={limits} />, "lg")
      }
    >
      Service limits
    </Button>
  );
  return (
    <Stack>
      <Panel title={shown?.days.length ? `Wear of joint ${shown.joint}` : "Wear"} actions={change}>
        {shown?.days.length ? (
          <Trend joint={shown} wear={wear} />
        ) : (
          <Empty title="No trend yet">{shown?.message ?? wear.message}</Empty>
        )}
      </Panel>
      {joints.length > 0 && (
        <Panel title="Every joint" flush>
          <Rows head={["Joint", "State", "Index", "Time left", "Against like robots", "Running", "Travel"]}>
            {joints.map(({ joint, state, index, forecast, like_robots: like, running_hours: hours, travel }) => (
              <Table.Tr key={joint}>
                <Table.Td>
                  <Anchor
                    component="button"
                    c="inherit"
                    fw={600}
                    size="sm"
                    data-row-link
                    aria-pressed={joint === shown?.joint}
                    onClick={() => choose({ joint })}
                  >
                    Joint {joint}
                  </Anchor>
                </Table.Td>
                <Table.Td>
                  <Status look={STATES[state]} />
                </Table.Td>
                <Table.Td>{index !== null && `${Math.round(index)}%`}</Table.Td>
                <Table.Td>{timeLeft(forecast)}</Table.Td>
                <Table.Td data-main>{like && compared(like)}</Table.Td>
                <Table.Td>{formatValue(hours, "h")}</Table.Td>
                <Table.Td>{formatValue(travel, "rad")}</Table.Td>
              </Table.Tr>
            ))}
          </Rows>
        </Panel>
      )}
    </Stack>
  );
}
