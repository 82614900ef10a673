declare module "*.tar.gz" {
  const path: string;
  export default path;
}
