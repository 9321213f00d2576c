// Large files in an S3 bucket. The AWS SDK finds the credentials, the region and the endpoint in its usual places.
import { Readable } from "node:stream";
import { paginateListObjectsV2, S3, type S3ServiceException } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import type { Content, Key, Medium } from "./medium.js";

/** An upload holds this many parts in memory. A part is 5 MB, or a ten-thousandth of a file above 50 GB. */
const PARTS_AT_ONCE = 4;
const NETWORK_TROUBLE = /^E(CONN\w+|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)$/;

// The SDK would otherwise print a notice about its future versions, which users can do nothing about.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

function statusOf(error: unknown): number {
  return (error as Partial<S3ServiceException>).$metadata?.httpStatusCode ?? 0;
}

function unlessAbsent<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) =>
    ["NoSuchKey", "NotFound", "NoSuchUpload"].includes(error.name) ? undefined : Promise.reject(error),
  );
}

export class Bucket implements Medium {
  private readonly s3 = new S3({
    // Servers other than Amazon's seldom know its newer checksums.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    followRegionRedirects: true,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 120_000 },
  });

  constructor(
    private readonly name: string,
    private readonly prefix: string[],
  ) {
    // Nor have they a host name for each bucket. Only here is it known whether a variable or a profile has named one.
    const { endpointProvider } = this.s3.config;
    this.s3.config.endpointProvider = (params, context) =>
      endpointProvider({ ...params, ForcePathStyle: Boolean(params.Endpoint) }, context);
  }

  async prepare(): Promise<void> {}

  async write(key: Key, content: Content, bytes: number, signal: AbortSignal): Promise<void> {
    const Body = Readable.from(content, { objectMode: false });
    const params = { ...this.address(key), Body, ContentLength: bytes };
    const upload = new Upload({ client: this.s3, params, queueSize: PARTS_AT_ONCE });
    const abort = (): Promise<void> => upload.abort();
    signal.addEventListener("abort", abort);
    await upload.done().finally(() => signal.removeEventListener("abort", abort));
  }

  async read(key: Key, abortSignal: AbortSignal): Promise<Content | undefined> {
    return (await unlessAbsent(this.s3.getObject(this.address(key), { abortSignal })))?.Body as Readable | undefined;
  }

  async size(key: Key, abortSignal: AbortSignal): Promise<number | undefined> {
    return (await unlessAbsent(this.s3.headObject(this.address(key), { abortSignal })))?.ContentLength;
  }

  async list(folder: Key, abortSignal: AbortSignal): Promise<string[]> {
    const start = this.address(folder).Key.length + 1;
    const paths = await this.pathsFrom(`${this.address(folder).Key}/`, abortSignal);
    return [...new Set(paths.map((path) => path.slice(start).split("/")[0]))].filter(Boolean);
  }

  async remove(key: Key, abortSignal: AbortSignal): Promise<void> {
    const { Bucket, Key: Prefix } = this.address(key);
    const isInside = (path = ""): boolean => `${path}/`.startsWith(`${Prefix}/`);
    // One request an object: the call that deletes many needs a checksum that not every server knows.
    const paths = (await this.pathsFrom(Prefix, abortSignal)).filter(isInside);
    await Promise.all(paths.map((Key) => this.s3.deleteObject({ Bucket, Key }, { abortSignal })));
    // A worker that is killed leaves the parts of its upload, which no listing of objects shows and Amazon charges for.
    const { Uploads = [] } = await this.s3.listMultipartUploads({ Bucket, Prefix }, { abortSignal });
    for (const { Key, UploadId } of Uploads.filter(({ Key }) => isInside(Key))) {
      await unlessAbsent(this.s3.abortMultipartUpload({ Bucket, Key, UploadId }, { abortSignal }));
    }
  }

  mayPass(error: unknown): boolean {
    const { code = "", name } = error as NodeJS.ErrnoException;
    // NoSuchUpload: another process removed the folder while this one wrote there.
    const names = ["TimeoutError", "RequestTimeout", "NoSuchUpload"];
    return NETWORK_TROUBLE.test(code) || names.includes(name) || [429, 500, 502, 503, 504].includes(statusOf(error));
  }

  advice(error: unknown): string {
    const { name, message } = error as Error;
    if (name === "NoSuchBucket") return "Create the bucket first.";
    if (name === "CredentialsProviderError") return "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.";
    if (message === "Region is missing")
      return "Set AWS_REGION. For a server other than Amazon's, us-east-1 usually works.";
    if (statusOf(error) === 403) return "Use credentials that may list, read, write and delete there.";
    return "Check AWS_REGION and, for a server other than Amazon's, AWS_ENDPOINT_URL.";
  }

  close(): void {
    this.s3.destroy();
  }

  private address(key: Key): { Bucket: string; Key: string } {
    return { Bucket: this.name, Key: [...this.prefix, ...key].join("/") };
  }

  private async pathsFrom(Prefix: string, abortSignal: AbortSignal): Promise<string[]> {
    const paths: string[] = [];
    const pages = paginateListObjectsV2({ client: this.s3 }, { Bucket: this.name, Prefix }, { abortSignal });
    for await (const { Contents = [] } of pages) paths.push(...Contents.flatMap(({ Key }) => Key ?? []));
    return paths;
  }
}
