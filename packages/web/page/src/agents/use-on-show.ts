import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";

/** Whether any of an element is within the window. */
export function useOnShow(element: RefObject<Element | null>): boolean {
  const [onShow, setOnShow] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) =>
      setOnShow(entries.at(-1)?.isIntersecting === true),
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return onShow;
}
