import { spawnSync } from 'node:child_process';
import { rootCertificates } from 'node:tls';
import { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { afterAll, describe, expect, it } from 'vitest';
import { readConfig } from '../../infra/config.ts';
import { propsFromContext } from '../../infra/context.ts';
import { synthesize } from '../../scripts/stack/synthesize.ts';

afterAll(() => CloudAssembly.cleanupTemporaryDirectories());

const [pem = ''] = rootCertificates;
const endpoint = 'https://api.prod.example';
const manyGroups = (count: number, length: number) =>
  Array.from({ length: count }, (_, index) => String(index).padStart(length, 'g'));

const configFrom = (context: object) => readConfig(propsFromContext({ cluster: 'prod', ...context }));

describe('context as people type it', () => {
  it.each(['a,b', ' a , b ,', 'a,b,a', '["a", "b"]', ['a', ' b', 'a']].map((groups) => ({ groups })))(
    'reads $groups as two groups',
    (context) => expect(configFrom(context).groups).toEqual(['a', 'b']),
  );

  it.each([{}, { groups: '' }, { groups: [] }])('reads %j as opt-in by tag only', (context) => {
    expect(configFrom(context).groups).toEqual([]);
  });

  it('reads switches, durations and settings from text', () => {
    const context = {
      accessEntry: 'False',
      scheduledChanges: 'true',
      heartbeatTimeout: '2m',
      drainTimeout: '30m',
      dashboard: 'TRUE',
      forbidForcing: 'true',
      permissionsBoundary: ' teams/boundary ',
    };
    expect(configFrom(context)).toMatchObject({
      accessEntry: false,
      scheduledChanges: true,
      rebalanceRecommendations: false,
      heartbeatTimeout: 120,
      dashboard: true,
      forbidForcing: true,
      permissionsBoundary: 'teams/boundary',
      settings: { drainTimeout: 1800 },
    });
  });

  it.each([
    ['PEM', pem],
    ['base64', btoa(pem)],
    ['base64 in lines', btoa(pem).replace(/.{76}/g, '$&\n')],
  ])('takes a certificate authority as %s', (_, certificateAuthority) => {
    expect(configFrom({ endpoint, certificateAuthority }).certificateAuthority).toBe(btoa(pem));
  });

  it("leaves other tools' keys alone", () => {
    const context = {
      '@aws-cdk/core:checkSecretUsage': true,
      'cli-telemetry': false,
      stage: 'x',
      region: 'x',
    };
    expect(configFrom(context)).toEqual(configFrom({}));
  });
});

describe('bad context', () => {
  it.each<[string, object, string]>([
    ['no cluster', { cluster: undefined }, "cluster is missing, and must be the cluster's name"],
    ['a cluster that no hook can be named after', { cluster: 'prod.k8s.local' }, "lifecycle hook's name"],
    ['a cluster name too long for a hook', { cluster: 'c'.repeat(249) }, 'at most 248'],
    ['a misspelt key', { group: 'a' }, 'unknown key "group" (did you mean "groups"?)'],
    ['a setting spelt as a flag', { 'drain-timeout': '1m' }, 'did you mean "drainTimeout"?'],
    ['a wildcard group', { groups: 'a,prod-*' }, 'what IAM would expand ("*", "?", "${"), not "prod-*"'],
    ['a policy variable as a group', { groups: '${aws:userid}' }, 'what IAM would expand'],
    ['a broken array', { groups: '[a, b]' }, 'groups must be a JSON array or a list such as a,b'],
    ['a negative duration', { drainTimeout: '-5m' }, 'drainTimeout must be a duration'],
    ['a heartbeat that AWS refuses', { heartbeatTimeout: 10 }, 'must be a duration from 30s to 2h, not 10'],
    ['a switch that is neither on nor off', { accessEntry: 'maybe' }, 'accessEntry must be true or false'],
    ['a VPC id for a subnet', { subnets: 'vpc-0123' }, 'must be a subnet id'],
    ['subnets alone', { subnets: 'subnet-0123abcd' }, 'subnets and securityGroups go together'],
    ['an endpoint alone', { endpoint }, 'endpoint and certificateAuthority go together'],
    ['an endpoint without TLS', { endpoint: 'http://api.prod.example' }, 'must be an https:// URL'],
    ['the first line of a PEM', { endpoint, certificateAuthority: pem.split('\n')[0] }, 'use base64 there'],
    [
      'an access entry outside EKS',
      { endpoint, certificateAuthority: pem, accessEntry: true },
      'leave one out',
    ],
    ['an alias for a key', { encryptionKey: 'alias/unmoor' }, "encryptionKey must be a KMS key's ARN"],
    [
      'a role for a boundary',
      { permissionsBoundary: 'arn:aws:iam::123456789012:role/x' },
      'name or ARN of a managed policy',
    ],
    ['a wildcard health check', { healthCheckFunction: '*' }, 'exact name or ARN of a Lambda function'],
    ['more than an environment holds', { groups: manyGroups(20, 200) }, 'Lambda allows 4096'],
    ['more than a policy holds', { groups: manyGroups(60, 10) }, 'do not fit in one IAM policy'],
  ])('refuses %s in one line', (_, context, message) => {
    const synthesis = () => synthesize(propsFromContext({ cluster: 'prod', ...context }));
    expect(synthesis).toThrow(message);
    expect(synthesis).toThrow(/^[^\n]+$/);
  });

  it('ends the app with that line and no stack trace', () => {
    const { status, stderr } = spawnSync(process.execPath, ['dist/app.js'], {
      env: { ...process.env, CDK_CONTEXT_JSON: '{"groups": "a"}' },
      encoding: 'utf8',
    });
    expect(stderr).toMatch(/^The context .* cluster is missing.*\n$/);
    expect(status).toBe(1);
  });
});
