// Each framework runs the same tools with toolsight and without it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Toolbox } from "toolsight";
import { ai, langchain, openaiAgents, Script } from "./frameworks.mjs";

const oneRefund = () => new Toolbox({ config: { rules: [{ tool: "refund", max_calls: 1 }] } });
const askFirst = { rules: [{ tool: "get_contact", require: "false", ask: true, message: "Contacts are private." }] };
const contact = (id) => ["get_contact", { id }];
const refund = (amount) => ["refund", { amount }];
const readBack = ({ text }) => ["toolsight_read_result", { id: text.match(/with id "(\w+)"/)[1], grep: "2500" }];
const outcomes = ({ seen }) => seen.map(({ status, hasFailed }) => [status, hasFailed]);

for (const framework of [ai, langchain, openaiAgents]) {
  async function run(scripts, { toolbox, isObserved = true, isNamed = false } = {}) {
    const refunds = [];
    const converse = await framework({ toolbox, isObserved, scripts, refunds });
    await Promise.all(Object.keys(scripts).map((name) => converse(name, { isNamed })));
    return { ...scripts, refunds };
  }
  const converse = async (calls, options) => (await run({ ann: new Script(...calls) }, options)).ann;

  describe(framework.name, () => {
    test("a hidden failure becomes a failure", async () => {
      const calls = [contact(1), contact(2)];
      assert.deepEqual(outcomes(await converse(calls, { isObserved: false })).flat(), [
        undefined,
        false,
        undefined,
        false,
      ]);
      assert.deepEqual(outcomes(await converse(calls)).flat(), ["ok", false, "not_found", true]);
    });

    test("a bug is an error, and the run goes on", async () => {
      const calls = [["get_total", {}], contact(1)];
      assert.deepEqual(outcomes(await converse(calls, { isObserved: false }))[0], [undefined, true]);
      assert.deepEqual(outcomes(await converse(calls)).flat(), ["error", true, "ok", false]);
    });

    test("a large result is cut and read back", async () => {
      assert.ok((await converse([["list_rows", {}]], { isObserved: false })).seen[0].text.length > 100_000);
      const [cut, last] = (await converse([["list_rows", {}], (seen) => readBack(seen[0])])).seen;
      assert.deepEqual([cut.status, cut.text.length < 30_000, last.hasFailed], ["partial", true, false]);
      assert.match(last.text, /"id":2500/);
    });

    for (const isObserved of [false, true]) {
      const how = isObserved ? "with toolsight" : "without toolsight";

      test(`an approval pauses and resumes ${how}`, async () => {
        const { ann, refunds } = await run({ ann: new Script(refund(5)) }, { isObserved, toolbox: oneRefund() });
        assert.deepEqual(
          [ann.pauses, refunds, outcomes(ann)],
          [1, [["ann", 5]], [[isObserved ? "ok" : undefined, false]]],
        );
      });

      test(`two conversations at once ${how}`, async () => {
        const scripts = { ann: new Script(refund(1), refund(2)), bob: new Script(refund(1), refund(2)) };
        const { ann, bob, refunds } = await run(scripts, { isObserved, toolbox: oneRefund() });
        assert.equal(refunds.sort().join(" "), isObserved ? "ann,1 bob,1" : "ann,1 ann,2 bob,1 bob,2");
        if (isObserved)
          assert.deepEqual(
            [ann, bob].map(outcomes),
            Array(2).fill([
              ["ok", false],
              ["denied", true],
            ]),
          );
      });
    }

    test("a named conversation has its own results and loose ends", async () => {
      const options = { toolbox: new Toolbox(), isNamed: true };
      const { ann } = await run({ ann: new Script(["list_rows", {}], ["list_orders", {}]) }, options);
      const { bob } = await run({ bob: new Script(readBack(ann.seen[0])) }, options);
      assert.deepEqual(outcomes(bob), [["not_found", true]]);
      assert.equal(options.toolbox.forRun("ann").looseEnds()[0].kind, "unread_rest");
    });

    test("a rule asks the approver", async () => {
      const toolbox = new Toolbox({ config: askFirst, approve: (question) => question.arguments.id === 1 });
      assert.deepEqual(outcomes(await converse([contact(1), contact(2)], { toolbox })).flat(), [
        "ok",
        false,
        "denied",
        true,
      ]);
    });

    if (framework === langchain) {
      test("a rule asks by an interrupt where there is no approver", async () => {
        const script = await converse([contact(1)], { toolbox: new Toolbox({ config: askFirst }) });
        assert.deepEqual([script.pauses, script.seen[0].status], [1, "ok"]);
      });
    } else {
      test("an MCP server's tools are observed", async () => {
        const script = await converse([1, 2].map((id) => ["get_ticket", { id }]));
        assert.deepEqual(outcomes(script).flat(), ["ok", false, "error", true]);
        assert.match(script.seen[1].text, /Sundays/);
      });
    }
  });
}
